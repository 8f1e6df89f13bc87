// `vgrid check`.
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/worker_map.h"
#include "core/errors.h"
#include "core/quantity.h"
#include "core/text.h"
#include "grid/directory.h"
#include "grid/path_forecast.h"

namespace vgrid {
namespace {

constexpr std::size_t kMostLines = 20;

PathForecast find_path(const Experiment& experiment, const std::vector<std::string>& ends) {
  const Directory directory(experiment.grid);
  try {
    return forecast_path(experiment, directory.node(ends[0]), directory.node(ends[1]));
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

void print_path(const Grid& grid, const PathForecast& path) {
  fmt::print("route:      {}\n", fmt::join(names_of(grid, path.nodes), " -> "));
  fmt::print("round trip: {:.9g} ms\n", 1000 * to_seconds(path.round_trip));
  fmt::print("bottleneck: {} ({})\n", to_text(path.capacity), grid[path.bottleneck].name);
  fmt::print("ping:       {:.3f} ms\n", 1000 * to_seconds(path.ping));
  fmt::print("TCP:        at most {:.6g} Mbit/s, with an MTU of {}\n",
             static_cast<double>(path.goodput.per_second) / 1e6, path.mtu.count);
  if (path.loss > 0) fmt::print("loss:       {:.3g}% each way\n", 100 * path.loss);
}

struct Counts {
  explicit Counts(const Experiment& experiment)
      : routers(experiment.grid.nodes.size() - experiment.grid.hosts.size() - experiment.grid.sites.size()),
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
  const auto speed = [](const LinkSpec& link) {
    return fmt::format("{}, {}{}{}", to_text(link.bandwidth), to_text(link.latency),
                       link.loss > 0 ? ", loss " + share_text(link.loss) : "", link.up ? "" : ", down");
  };
  std::vector<std::string> lines;
  for (const Site& site : grid.sites) {
    lines.push_back(fmt::format("site {}: {} at {}", grid[site.node].name, counted(site.hosts.size(), "host"),
                                speed(site.lan)));
  }
  print_some(std::exchange(lines, {}));
  for (const Link& link : grid.links) {
    if (link.kind == Link::Kind::lan) continue;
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

void print_json(const Experiment& experiment, const std::optional<PathForecast>& path,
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
                     {"loss", path->loss}};
  }
  if (map) map->add_to(about);
  fmt::print("{}\n", about.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace

int check_command(const ExperimentArguments& arguments, const WorkerArguments& workers,
                  const std::vector<std::string>& ends, bool as_json) {
  const Experiment experiment = arguments.load();
  const auto path = ends.empty() ? std::nullopt : std::optional(find_path(experiment, ends));
  std::optional<WorkerMap> map;
  if (workers.count || workers.hostfile)
    map.emplace(experiment, cluster::host_list_of(workers.count, workers.hostfile));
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
