#include "coordinator/run/uptimes.h"

namespace vgrid {

void Uptimes::apply(Instant time, const Targets& targets, const Change& change) {
  if (!change.up && !change.load) return;
  for (const HostId host : targets.hosts) {
    if (const HostSpec& spec = grid_.spec_of(host); spec.power || spec.price)
      meters_.try_emplace(host, true, spec.load).first->second.change(time, change.up, change.load);
  }
  for (const LinkId link : targets.links) {
    if (const LinkSpec& spec = grid_[link].spec; spec.power)
      meters_.try_emplace(link, spec.up, 0).first->second.change(time, change.up, std::nullopt);
  }
}

Uptime Uptimes::of(HostId host) const {
  const auto meter = meters_.find(host);
  return meter == meters_.end() ? Uptime{.load = grid_.spec_of(host).load} : meter->second.reading();
}

void Uptimes::flush(Recorder& recorder) const {
  for (const auto& [owner, meter] : meters_) recorder.measured(UptimeRecord{owner, meter.reading()});
}

}  // namespace vgrid
