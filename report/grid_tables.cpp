#include "report/grid_tables.h"

#include "core/quantity.h"
#include "grid/resolved.h"
#include "grid/routes.h"
#include "grid/timeline.h"
#include "report/table_writer.h"

namespace vgrid {
namespace {

constexpr std::size_t kMostEvents = 50'000;

template <class Id>
Consumption::Use use_of(const std::map<Id, Consumption::Use>& uses, Id id) {
  return uses.contains(id) ? uses.at(id) : Consumption::Use();
}

void write_nodes(TableWriter table, const Experiment& experiment, const Consumption& consumption) {
  using std::nullopt;
  const Grid& grid = experiment.grid;
  for (const Site& site : grid.sites) {
    const Node& node = grid[site.node];
    table.add(node.name, std::string("site"),
              site.parent ? std::optional(grid.name_of(*site.parent)) : nullopt, node.address.text(), nullopt,
              nullopt, nullopt, nullopt);
    for (const HostId host : site.hosts) {
      const HostSpec& spec = grid.spec_of(host);
      const Consumption::Use use = use_of(consumption.hosts, host);
      const bool is_known = !spec.speed.flop_rate || experiment.core_flop_rate;
      table.add(grid.name_of(host), std::string(spec.is_vm ? "vm" : "host"), node.name,
                grid.node_of(host).main_address().text(), spec.cores,
                is_known ? std::optional(spec.speed.against(experiment.core_flop_rate)) : nullopt, use.joules,
                use.cost);
    }
  }
  for (const Node& node : grid.nodes) {
    if (node.kind == Node::Kind::router)
      table.add(node.name, std::string("router"),
                node.site ? std::optional(grid.name_of(*node.site)) : nullopt, node.address.text(), nullopt,
                nullopt, nullopt, nullopt);
  }
}

void write_links(TableWriter table, const Grid& grid, const Consumption& consumption) {
  constexpr std::array kKinds{"lan", "uplink", "declared", "fabric", "backplane"};
  for (const Link& link : grid.links) {
    const LinkSpec back = link.spec.way(false);
    const Consumption::Use use = use_of(consumption.links, static_cast<LinkId>(&link - grid.links.data()));
    table.add(as_utf8(link.name), std::string(kKinds.at(index(link.kind))), grid[link.a].name,
              grid[link.b].name, link.spec.bandwidth.per_second, link.spec.latency, link.spec.loss,
              link.spec.queue_size(), link.spec.up, back.bandwidth.per_second, back.latency, back.loss,
              use.joules, use.cost);
  }
}

std::string describe(const Timeline::Step& step) {
  if (const TaskAction* action = step.action) {
    return action->kind == TaskAction::Kind::signal
               ? fmt::format("signal {} to {}", action->signal, action->task)
               : fmt::format("{} {}", kTaskActionNames.at(index(action->kind)), action->task);
  }
  std::vector<std::string> settings;
  if (step.edge && step.edge->firewall)
    settings.emplace_back(step.edge->firewall->is_open() ? "firewall off" : "new firewall rules");
  if (step.edge && step.edge->nat) settings.emplace_back(step.edge->nat->is_on ? "new NAT rules" : "NAT off");
  for (const auto& [key, values] : settings_of(step.change ? *step.change : Change()))
    settings.push_back(fmt::format("{} {}", key, fmt::join(values, " and back ")));
  const std::string& disk = step.targets->disk;
  return fmt::format("{}{}", disk.empty() ? "" : as_utf8("disk " + disk + ": "), fmt::join(settings, ", "));
}

/// For each host whose packets some partition stops, the hosts that it cannot reach.
std::map<HostId, std::string> describe(const std::vector<HostPartition>& partitions, const Grid& grid) {
  constexpr std::size_t kMostNames = 4;
  std::map<HostId, std::string> texts;
  for (const auto& [groups, is_one_way, drawn] : partitions) {
    for (const std::vector<HostId>& group : std::span(groups).first(is_one_way ? 1 : groups.size())) {
      std::vector<std::string> names;
      std::size_t count = 0;
      for (const std::vector<HostId>& other : groups) {
        for (const HostId host : &other == &group ? std::span<const HostId>() : other) {
          if (++count <= kMostNames) names.push_back(grid.name_of(host));
        }
      }
      if (count > kMostNames) names.push_back(fmt::format("and {} more", count - kMostNames));
      for (const HostId host : group)
        texts[host] +=
            fmt::format("{} {}", texts[host].empty() ? "cannot reach" : ",", fmt::join(names, ", "));
    }
  }
  return texts;
}

/// Returns how many rows it has added.
std::size_t write_partitions(TableWriter& table, Instant time, const Grid& grid,
                             const std::map<HostId, std::string>& before,
                             std::map<HostId, std::string> after) {
  for (const auto& [host, text] : before) {
    if (after.try_emplace(host, "partition healed").first->second == text) after.erase(host);
  }
  for (const auto& [host, text] : after)
    table.add(time, std::string("host"), grid.name_of(host), text, std::nullopt);
  return after.size();
}

// On the path that it takes while no link has failed.
void write_traffic(TableWriter& table, const RunOutcome& outcome) {
  const Grid& grid = outcome.experiment.grid;
  const std::vector<Traffic>& all = outcome.experiment.script.traffic;
  if (all.empty()) return;
  Routes routes(grid);
  std::size_t rows = 0;
  for (const Traffic& traffic : all) {
    const std::string text = fmt::format("background traffic of {} from {} to {}", to_text(traffic.rate),
                                         grid[traffic.from].name, grid[traffic.to].name);
    for (const LinkId link : routes.path(traffic.from, traffic.to)) {
      for (const auto& [time, verb] : {std::pair(traffic.at, " begins"), {traffic.until, " ends"}}) {
        if (time <= outcome.report.end && ++rows <= kMostEvents)
          table.add(time, std::string("link"), as_utf8(grid[link].name), text + verb, std::nullopt);
      }
    }
  }
}

// Other traces than those of failures may have millions of points, and show in the series.
void write_events(TableWriter table, const RunOutcome& outcome) {
  const Grid& grid = outcome.experiment.grid;
  Script script{outcome.report.events};
  for (const Trace& trace : outcome.experiment.script.traces) {
    if (trace.key == "state") script.traces.push_back(trace);
  }
  std::size_t rows = 0;
  std::map<HostId, std::string> partitioned;
  for (Timeline timeline(outcome.experiment, script);
       timeline.next_time() <= outcome.report.end && rows < kMostEvents;) {
    const Instant time = timeline.next_time();
    const Timeline::Step step = timeline.take();
    if (step.partitions) {
      const auto before = std::exchange(partitioned, describe(*step.partitions, grid));
      rows += write_partitions(table, time, grid, before, partitioned);
    }
    if (!step.targets) continue;
    const std::string change = describe(step);
    const std::optional<bool> unchanged;
    const std::optional<bool>& up = step.change ? step.change->up : unchanged;
    for (const LinkId link : step.targets->links)
      table.add(time, std::string("link"), as_utf8(grid[link].name), change, up);
    for (const HostId host : step.targets->hosts)
      table.add(time, std::string("host"), grid.name_of(host), change, up);
    for (const SiteId site : step.targets->sites)
      table.add(time, std::string("site"), grid.name_of(site), change, up);
    rows += step.targets->links.size() + step.targets->hosts.size();
  }
  write_traffic(table, outcome);
  for (const RunRecorder::MemoryKill& kill : outcome.recorder.memory_kills()) {
    table.add(kill.at, std::string("host"), grid.name_of(kill.host),
              as_utf8(fmt::format("out of memory, and {} (pid {}) killed", kill.program, kill.pid)),
              std::nullopt);
  }
}

void write_link_changes(TableWriter table, const RunOutcome& outcome) {
  const Grid& grid = outcome.experiment.grid;
  Script script{outcome.report.events};
  for (const Trace& trace : outcome.experiment.script.traces) {
    if (trace.key == "bandwidth" || trace.key == "latency") script.traces.push_back(trace);
  }
  std::map<LinkId, BothWays<LinkSpec>> changed;
  Timeline timeline(outcome.experiment, script);
  for (std::size_t rows = 0; timeline.next_time() <= outcome.report.end && rows < kMostEvents;) {
    const Instant time = timeline.next_time();
    const Timeline::Step step = timeline.take();
    if (!step.change || (!step.change->bandwidth && !step.change->latency)) continue;
    for (const LinkId link : step.targets->links) {
      const LinkSpec& spec = grid[link].spec;
      auto& [forth, back] =
          changed.try_emplace(link, std::array{spec.way(true), spec.way(false)}).first->second;
      step.change->apply_to(forth, true);
      step.change->apply_to(back, false);
      table.add(as_utf8(grid[link].name), time, forth.bandwidth.per_second, forth.latency,
                back.bandwidth.per_second, back.latency);
      ++rows;
    }
  }
  if (timeline.next_time() > outcome.report.end) return;
  for (const auto& [link, spec] : changed)
    table.add(as_utf8(grid[link].name), timeline.next_time(), std::nullopt, std::nullopt, std::nullopt,
              std::nullopt);
}

}  // namespace

void write_grid_tables(SQLite::Database& database, const RunOutcome& outcome,
                       const Consumption& consumption) {
  write_nodes({database, "nodes"}, outcome.experiment, consumption);
  write_links({database, "links"}, outcome.experiment.grid, consumption);
  write_events({database, "events"}, outcome);
  write_link_changes({database, "link_changes"}, outcome);
}

}  // namespace vgrid
