#include "coordinator/hosts.h"

#include <fmt/format.h>

#include "interpose/calls/table.h"

namespace vgrid {

Hosts::Hosts(const Experiment& experiment, Recorder& recorder, const RunOptions& options,
             const PinnedCore& core)
    : experiment_(experiment),
      options_(options),
      directory_(experiment.grid),
      spawner_(experiment, options.folders, core),
      worker_(events_, recorder,
              {experiment.cpu, experiment.seed, experiment.time.start, spawner_.keeps_ids(),
               !options.share.is_all(), options.machine_speed}),
      network_(Network::make(experiment, events_, options.captures, options.share)) {}

// Guests die first, so that none sees its listener go. Stand-ins point into their hosts and the network.
Hosts::~Hosts() {
  // Its process would be waited for with the guests.
  worker_.gauge.reset();
  spawner_.end_all();
  worker_.stand_ins.clear();
}

VirtualHost& Hosts::operator[](HostId id) {
  const auto [entry, is_new] =
      hosts_.try_emplace(id, experiment_, directory_, id, worker_, spawner_, network_->transport(id));
  if (const auto early = early_changes_.extract(id)) entry->second.change(early.mapped());
  if (is_new && options_.trace) {
    entry->second.guests().tracer = [this, id](const Call& call, const Outcome& outcome) {
      if (!call.process().charged) return;
      options_.trace(id, call.now(),
                     fmt::format("[{}] {}", call.thread().guest_tid, trace_text(call, outcome)));
    };
  }
  return entry->second;
}

void Hosts::expect(std::vector<HostId> hosts) {
  std::erase_if(hosts, [this](HostId id) { return hosts_.contains(id); });
  spawner_.expect(hosts);
}

VirtualHost* Hosts::find(HostId id) {
  const auto found = hosts_.find(id);
  return found == hosts_.end() ? nullptr : &found->second;
}

void Hosts::change(HostId id, const Change& change) {
  if (VirtualHost* host = find(id)) {
    host->change(change);
    return;
  }
  if (change.speed) early_changes_[id].speed = change.speed;
  if (change.load) early_changes_[id].load = change.load;
}

}  // namespace vgrid
