#include "cli/worker_map.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "coordinator/sync/partitioner.h"
#include "core/quantity.h"
#include "core/text.h"

namespace vgrid {
namespace {

std::string first_few(const std::vector<std::string>& names) {
  constexpr std::size_t kMost = 8;
  if (names.size() <= kMost) return fmt::to_string(fmt::join(names, ", "));
  return fmt::format("{} and {} more", fmt::join(names.begin(), names.begin() + kMost, ", "),
                     names.size() - kMost);
}

}  // namespace

WorkerMap::WorkerMap(const Experiment& experiment, const cluster::HostList& host_list)
    : grid_(experiment.grid),
      partition_(partition_grid(experiment, host_list.workers)),
      entries_(host_list.workers) {
  for (std::size_t worker = 0; worker < host_list.machines.size(); ++worker)
    entries_[worker].machine = host_list.machines[worker];
  const std::vector<std::uint64_t> loads = node_loads(experiment);
  for (const Host& host : grid_.hosts) {
    Entry& entry = entries_[partition_.worker_of(host.node)];
    ++entry.hosts;
    ++entry.sites[host.site];
    entry.load += loads[index(host.node)];
  }
  for (const Link& link : grid_.links) {
    if (partition_.worker_of(link.a) != partition_.worker_of(link.b)) cut_links_.push_back(link.name);
  }
}

void WorkerMap::print() const {
  fmt::print("{}, with a lookahead of {}\n", counted(entries_.size(), "worker"),
             to_text(partition_.lookahead));
  for (std::size_t worker = 0; worker < entries_.size(); ++worker) {
    const Entry& entry = entries_[worker];
    std::vector<std::string> sites;
    for (const auto& [site, count] : entry.sites) {
      const std::size_t all = grid_[site].hosts.size();
      sites.push_back(grid_.name_of(site) + (count == all ? "" : fmt::format(" ({} of {})", count, all)));
    }
    fmt::print("  worker {}{}: {}\n", worker, entry.machine ? " on " + *entry.machine : "",
               sites.empty() ? "no hosts"
                             : fmt::format("{} on {} of {}", counted(entry.load, "program"),
                                           counted(entry.hosts, "host"), first_few(sites)));
  }
  if (!cut_links_.empty()) fmt::print("  cut: {}\n", first_few(cut_links_));
}

void WorkerMap::add_to(nlohmann::ordered_json& about) const {
  about["lookahead_seconds"] = to_seconds(partition_.lookahead);
  about["cut_links"] = cut_links_;
  for (const Entry& entry : entries_) {
    auto& worker = about["workers"].emplace_back();
    if (entry.machine) worker["machine"] = *entry.machine;
    worker["hosts"] = entry.hosts;
    worker["programs"] = entry.load;
    worker["sites"] = nlohmann::ordered_json::object();
    for (const auto& [site, count] : entry.sites) worker["sites"][grid_.name_of(site)] = count;
  }
}

}  // namespace vgrid
