// Follows the states and loads of the hosts and links that have a power or a price, whether or not they run
// anything.
#pragma once

#include "core/recorder.h"
#include "grid/timeline.h"

namespace vgrid {

class Uptimes {
 public:
  explicit Uptimes(const Grid& grid) : grid_(grid) {}

  void apply(Instant time, const Targets& targets, const Change& change);
  Uptime of(HostId host) const;
  void flush(Recorder& recorder) const;

 private:
  const Grid& grid_;
  std::map<std::variant<HostId, LinkId>, UptimeMeter> meters_;
};

}  // namespace vgrid
