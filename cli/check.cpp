// `vgrid check`.
#include <fmt/format.h>
#include <netinet/in.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/path_obstacles.h"
#include "cli/worker_map.h"
#include "coordinator/sync/partitioner.h"
#include "core/errors.h"
#include "core/quantity.h"
#include "core/text.h"
#include "grid/directory.h"
#include "grid/path_forecast.h"
#include "grid/read/edge_rules.h"

namespace vgrid {
namespace {

constexpr std::size_t kMostLines = 20;

struct CheckedPath : PathForecast {
  std::uint8_t protocol;
  PathObstacles obstacles;
};

CheckedPath find_path(const Experiment& experiment, const PathArguments& asked) {
  const Directory directory(experiment.grid);
  try {
    const std::uint8_t protocol = parse_protocol(asked.protocol);
    if (asked.port && protocol != IPPROTO_TCP && protocol != IPPROTO_UDP)
      throw InputError("only tcp and udp have ports");
    const PathForecast path =
        forecast_path(experiment, directory.node(asked.ends[0]), directory.node(asked.ends[1]));
    return {path, protocol, find_obstacles(experiment, path.nodes, protocol, asked.port)};
  } catch (const InputError& error) {
    throw InputError(fmt::format("--path: {}", error.what()));
  }
}

template <class Id>
std::vector<std::string> names_of(const Grid& grid, const std::vector<Id>& ids) {
  std::vector<std::string> names;
  names.reserve(ids.size());
  for (const Id id : ids) names.push_back(grid[id].name);
  return names;
}

std::string traffic_text(std::uint8_t protocol, const std::vector<PortRange>& ports) {
  if (ports.empty()) return protocol_text(protocol);
  const bool is_one = ports.size() == 1 && ports[0].first == ports[0].last;
  return fmt::format("{} port{} {}", protocol_text(protocol), is_one ? "" : "s", ports_text(ports));
}

void print_obstacles(const Grid& grid, const CheckedPath& path) {
  for (const auto& [fate, ports] : path.obstacles.findings) {
    const bool is_all = ports.size() == 1 && ports[0].first == 1 && ports[0].last == UINT16_MAX;
    if (fate.empty() && !is_all) fmt::print("open:       {}\n", traffic_text(path.protocol, ports));
    if (!fate.empty()) fmt::print("blocked:    {}: {}\n", traffic_text(path.protocol, ports), fate);
  }
  for (const auto& [site, rule] : path.obstacles.forwards) {
    fmt::print("forwarded:  {} of {}, to port {}\n", traffic_text(path.protocol, {rule.ports}),
               grid.name_of(site), rule.to_port);
  }
}

void print_path(const Grid& grid, const CheckedPath& path) {
  fmt::print("route:      {}\n", fmt::join(names_of(grid, path.nodes), " -> "));
  if (path.equal_paths > 1)
    fmt::print("paths:      {:.15g} equal ones, among which a hash spreads the flows\n", path.equal_paths);
  fmt::print("round trip: {:.9g} ms\n", 1000 * to_seconds(path.round_trip));
  fmt::print("bottleneck: {} ({})\n", to_text(path.capacity), grid[path.bottleneck].name);
  fmt::print("ping:       {:.3f} ms\n", 1000 * to_seconds(path.ping));
  fmt::print("TCP:        at most {:.6g} Mbit/s, with an MTU of {}\n",
             static_cast<double>(path.goodput.per_second) / 1e6, path.mtu.count);
  if (std::abs(path.loss - path.loss_back) > 1e-12) {
    fmt::print("loss:       {:.3g}% there and {:.3g}% back\n", 100 * path.loss, 100 * path.loss_back);
  } else if (path.loss > 0) {
    fmt::print("loss:       {:.3g}% each way\n", 100 * path.loss);
  }
  print_obstacles(grid, path);
}

struct Counts {
  explicit Counts(const Experiment& experiment)
      : routers(std::ranges::count(experiment.grid.nodes, std::optional<SiteId>(), &Node::site)),
        links(std::ranges::count(experiment.grid.links, Link::Kind::declared, &Link::kind)),
        services(std::ranges::count_if(experiment.tasks, &Task::is_service)),
        jobs(experiment.tasks.size() - services) {
    for (const Host& host : experiment.grid.hosts)
      cores += experiment.grid[host.site].groups[host.group].spec.cores;
  }
  std::size_t routers;
  std::size_t links;
  std::size_t services;
  std::size_t jobs;
  std::size_t cores = 0;
};

void print_some(const std::vector<std::string>& lines) {
  for (std::size_t i = 0; i < std::min(lines.size(), kMostLines); ++i) fmt::print("  {}\n", lines[i]);
  if (lines.size() > kMostLines) fmt::print("  and {} more\n", lines.size() - kMostLines);
}

void describe(const Experiment& experiment) {
  const Grid& grid = experiment.grid;
  const Counts counts(experiment);
  fmt::print("{}: {} with {} in {}, {}, {}, {}, {}\n", experiment.name, counted(grid.hosts.size(), "host"),
             counted(counts.cores, "core"), counted(grid.sites.size(), "site"),
             counted(counts.routers, "router"), counted(counts.links, "link"),
             counted(counts.services, "service"), counted(counts.jobs, "job"));
  const auto one_way = [](const LinkSpec& link) {
    return fmt::format("{}, {}{}", to_text(link.bandwidth), to_text(link.latency),
                       link.loss > 0 ? ", loss " + share_text(link.loss) : "");
  };
  const auto speed = [&](const LinkSpec& link) {
    return one_way(link) + (link.back ? ", and back at " + one_way(link.way(false)) : "") +
           (link.up ? "" : ", down");
  };
  std::vector<std::string> lines;
  for (const Site& site : grid.sites) {
    lines.push_back(fmt::format("site {}: {} at {}", grid[site.node].name, counted(site.hosts.size(), "host"),
                                speed(site.lan)));
    if (site.fabric) lines.back() += fmt::format(", in a {}", kFabricNames.at(index(site.fabric->kind)));
    if (site.edge.firewall && !site.edge.firewall->is_open()) lines.back() += ", behind a firewall";
    if (site.edge.translates()) lines.back() += ", behind NAT";
  }
  print_some(std::exchange(lines, {}));
  for (const Link& link : grid.links) {
    if (link.kind == Link::Kind::lan || link.kind == Link::Kind::fabric) continue;
    lines.push_back(fmt::format("link {}: {} - {} at {}", link.name, grid[link.a].name, grid[link.b].name,
                                speed(link.spec)));
  }
  print_some(std::exchange(lines, {}));
  for (const Task& task : experiment.tasks) {
    lines.push_back(fmt::format(
        "{}: on {}", task.title(),
        task.hosts.size() == 1 ? grid.name_of(task.hosts[0]) : counted(task.hosts.size(), "host")));
  }
  print_some(lines);
}

void print_json(const Experiment& experiment, const std::optional<CheckedPath>& path,
                const std::optional<WorkerMap>& map) {
  const Counts counts(experiment);
  using Json = nlohmann::ordered_json;
  Json about{{"name", experiment.name},
             {"hosts", experiment.grid.hosts.size()},
             {"sites", experiment.grid.sites.size()},
             {"routers", counts.routers},
             {"links", counts.links},
             {"cores", counts.cores},
             {"services", counts.services},
             {"jobs", counts.jobs}};
  if (path) {
    about["path"] = {{"route", names_of(experiment.grid, path->nodes)},
                     {"links", names_of(experiment.grid, path->links)},
                     {"round_trip_seconds", to_seconds(path->round_trip)},
                     {"bottleneck", experiment.grid[path->bottleneck].name},
                     {"bottleneck_bits_per_second", path->capacity.per_second},
                     {"ping_seconds", to_seconds(path->ping)},
                     {"goodput_bits_per_second", path->goodput.per_second},
                     {"mtu", path->mtu.count},
                     {"loss", path->loss},
                     {"loss_back", path->loss_back},
                     {"equal_paths", path->equal_paths},
                     {"blocked", Json::array()}};
    for (const auto& [fate, ports] : path->obstacles.findings) {
      if (!fate.empty())
        about["path"]["blocked"].push_back(
            {{"protocol", protocol_text(path->protocol)}, {"ports", ports_text(ports)}, {"fate", fate}});
    }
  }
  if (map) map->add_to(about);
  fmt::print("{}\n", about.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace

int check_command(const ExperimentArguments& arguments, const WorkerArguments& workers,
                  const PathArguments& asked, bool as_json) {
  const Experiment experiment = arguments.load();
  const auto path = asked.ends.empty() ? std::nullopt : std::optional(find_path(experiment, asked));
  std::optional<WorkerMap> map;
  if (workers.count || workers.hostfile) {
    map.emplace(experiment, cluster::host_list_of(workers.count, workers.hostfile));
  } else if (workers.is_automatic) {
    map.emplace(experiment, cluster::HostList{useful_workers(experiment)});
  }
  if (as_json) {
    print_json(experiment, path, map);
  } else if (path) {
    print_path(experiment.grid, *path);
  } else {
    describe(experiment);
  }
  if (map && !as_json) map->print();
  return kSucceeded;
}

}  // namespace vgrid
