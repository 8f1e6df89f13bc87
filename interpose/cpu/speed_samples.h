// How steady the machine's core is. Now and then the worker times a fixed piece of work, and the spread of
// those times says how much of a guest's measured time may be the machine's doing.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "core/units.h"

namespace vgrid {

class SpeedSamples {
 public:
  using Probe = std::function<std::optional<Duration>()>;

  /// `probe` runs the work, and returns its CPU time, or nothing if that is of no use.
  explicit SpeedSamples(Probe probe) : probe_(std::move(probe)) {}

  /// The part of a measured time by which the slowest of `threads` threads is likely to have been held up.
  /// `guests_cpu_time` says when the next sample is due.
  double spread(Duration guests_cpu_time, int threads);

 private:
  Probe probe_;
  Duration next_due_{};
  std::deque<Duration> latest_;
  std::vector<Duration> sorted_;
};

}  // namespace vgrid
