#include "coordinator/run/hosts.h"

#include <fmt/format.h>

#include "coordinator/run/cache.h"
#include "coordinator/run/machine_limits.h"
#include "core/machine.h"
#include "core/text.h"
#include "grid/real_stacks.h"
#include "virtualizer/host/frozen_shell.h"
#include "virtualizer/host/process_host.h"
#include "virtualizer/vm/vm_host.h"

namespace vgrid {
namespace {

std::optional<std::filesystem::path> record_folder(const Experiment& experiment, const RunOptions& options) {
  if (!experiment.is_recorded || options.replayed) return options.replayed;
  const std::filesystem::path folder = options.folders.results.value() / kRecordFolder;
  std::filesystem::create_directories(folder);
  return folder;
}

bool allows_fast_path(const Experiment& experiment, const RunOptions& options) {
  // A replay must take the turns of its record, whether or not either is traced.
  const bool must_show_all = options.trace && (experiment.cpu == CpuMode::fixed || !experiment.is_recorded);
  return options.allows_fast_path && !must_show_all && !experiment.has_random_schedule;
}

}  // namespace

Hosts::Hosts(const Experiment& experiment, Recorder& recorder, const RunOptions& options,
             const PinnedCore& core)
    : experiment_(experiment),
      options_(options),
      core_(core),
      directory_(experiment.grid),
      spawner_(experiment, options.folders, core, options.share.partition.workers),
      interposer_(
          events_, recorder,
          {experiment.cpu, experiment.seed, experiment.time.start, spawner_.keeps_ids(),
           !options.share.is_all(), options.machine_speed, options.detail,
           allows_fast_path(experiment, options), options.skips_loops,
           experiment.cpu == CpuMode::measured
               ? CallCosts::from(experiment.call_costs, 1 / options.machine_speed)
               : CallCosts(),
           Instant(experiment.time.limit), descriptor_limit(), descriptors_kept_by_host(experiment),
           experiment.has_random_schedule, record_folder(experiment, options), options.replayed.has_value()}),
      network_(Network::make(experiment, events_,
                             {options.captures, options.share, options.detail, options.has_trains})) {
  // An address that no node has, or a virtual machine's, is left to the worker that meets it.
  worker_.jobs.is_here = [this](Ipv4 address) {
    const auto node = directory_.at(directory_.at(address) ? address : ipv6_of(address));
    return !node || network_->is_here(*node);
  };
}

// Guests die first, so that none sees its listener go. Stand-ins point into their hosts and the network.
Hosts::~Hosts() {
  // Their processes would be waited for with the guests.
  interposer_.core.overhead_meter.reset();
  if (hypervisor_) hypervisor_->end();
  spawner_.end_all();
  worker_.stand_ins.clear();
}

void Hosts::bring_in_real_stacks() {
  const Grid& grid = experiment_.grid;
  for (const HostId id : vms_in_use(experiment_)) {
    if (!network_->is_here(grid[id].node)) continue;
    if (!hypervisor_) hypervisor_ = std::make_unique<vm::Hypervisor>(spawner_.pid(), core_, cache_folder());
    hosts_[id] = std::make_unique<vm::VmHost>(experiment_, directory_, id, worker_, spawner_, *hypervisor_,
                                              *network_->raw_port(grid[id].node));
  }
  for (const Site& site : grid.sites) {
    if (site.attachment && network_->is_here(site.node))
      outside_.emplace_back(site, worker_, *network_->raw_port(site.node));
  }
}

void Hosts::start_file_servers() {
  for (const FileSystem& system : experiment_.file_systems) {
    for (const HostId server : system.servers) {
      if (is_here(server)) (*this)[server];
    }
  }
}

RunningHost& Hosts::operator[](HostId id) {
  if (RunningHost* known = find(id)) return *known;
  auto host = std::make_unique<ProcessHost>(experiment_, directory_, id, interposer_, spawner_,
                                            network_->transport(id));
  host->uptime = [this, id] { return uptimes_.of(id); };
  if (const auto early = early_changes_.extract(id)) host->change(early.mapped());
  if (options_.trace) {
    host->guests().log_calls(
        [this, id](const std::string& line) { options_.trace(id, events_.now(), line); });
  }
  return *(hosts_[id] = std::move(host));
}

void Hosts::expect(std::vector<HostId> hosts) {
  std::erase_if(hosts, [this](HostId id) { return hosts_.contains(id); });
  spawner_.expect(hosts);
}

RunningHost* Hosts::find(HostId id) {
  const auto found = hosts_.find(id);
  return found == hosts_.end() ? nullptr : found->second.get();
}

void Hosts::check_all() const {
  check_spawner();
  for (const auto& [id, host] : hosts_) host->check();
}

void Hosts::end_at(Instant end) {
  for (const auto& [id, host] : hosts_) host->end_at(end);
}

void Hosts::flush(Duration wall_time) const {
  // This takes under a millisecond, and is good to a few percent.
  constexpr int kRoundsOfCalibration = 4000;
  if (options_.detail == 0) return;
  for (const auto& [id, host] : hosts_) host->flush();
  worker_.stand_ins.flush();
  network_->flush(worker_.recorder);
  // Every worker plays all events.
  if (options_.share.worker == 0) uptimes_.flush(worker_.recorder);
  worker_.recorder.measured(WorkerRecord{
      options_.share.worker, machine_name(), machine_processor(), machine_kernel(), core_.number(),
      measure_flop_rate(kRoundsOfCalibration),
      interposer_.core.overhead_meter ? std::optional(interposer_.core.overheads.call) : std::nullopt,
      wall_time, own_cpu_time(), interposer_.core.guests_cpu_time, own_peak_memory(), worker_.steps,
      interposer_.core.turns});
}

int Hosts::run_shell(HostId id) { return run_frozen_shell(dynamic_cast<ProcessHost&>((*this)[id])); }

void Hosts::close() const {
  for (const auto& [id, host] : hosts_) {
    host->close();
    if (!options_.keeps_files) continue;
    if (const auto* server = dynamic_cast<const ProcessHost*>(host.get()))
      server->keep_served_files(spawner_.view().kept_files_of(id));
    if (const auto failed = spawner_.view().keep_written_files(id, spawner_.pid(), host->outside_path("/"));
        !failed.empty())
      worker_.recorder.warn(
          fmt::format("cannot keep {}, such as {}", counted(failed.size(), "file"), failed[0].string()));
  }
}

bool Hosts::will_run(HostId id) {
  const auto runs_there = [id](const Task& task) { return std::ranges::count(task.hosts, id) > 0; };
  return find(id) || (is_here(id) && std::ranges::any_of(experiment_.tasks, runs_there));
}

void Hosts::change_disk(HostId id, const std::string& mount, const Change& change) {
  if (will_run(id)) dynamic_cast<ProcessHost&>((*this)[id]).change_disk(mount, change);
}

void Hosts::change(HostId id, const Change& change) {
  // A clock's error grows from this moment, so its host is made now.
  if ((change.clock || change.drift) && will_run(id)) (*this)[id];
  if (RunningHost* host = find(id)) {
    host->change(change);
    return;
  }
  if (change.speed) early_changes_[id].speed = change.speed;
  if (change.load) early_changes_[id].load = change.load;
}

}  // namespace vgrid
