// A host's clocks, as functions of virtual time.
#pragma once

#include <ctime>

#include "core/units.h"

namespace vgrid {

class Clocks {
 public:
  /// Every host has been up this long at time 0. Programs subtract from the monotonic clock without a check.
  static constexpr Duration kUptimeAtStart = 10min;
  static constexpr Duration kUptimeAfterReboot = 1s;
  /// Of the time-stamp counter, on every host.
  static constexpr std::uint64_t kCyclesPerNanosecond = 2;

  explicit Clocks(Date start) : start_(start) {}

  /// Whether `clock` counts CPU time.
  static bool is_cpu_clock(clockid_t clock) {
    return clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
  }
  void reboot(Instant at) { booted_ = at - kUptimeAfterReboot; }
  Instant booted() const { return booted_; }
  Duration uptime(Instant at) const { return at - booted_; }
  static std::uint64_t cycles(Instant at) {
    return (at.time_since_epoch() + kUptimeAtStart).count() * kCyclesPerNanosecond;
  }
  Duration date(Instant at) const { return at.time_since_epoch() + start_.time_since_epoch(); }

  // For clocks that do not count CPU time. They throw CallError{EINVAL} for an unknown one.
  Duration read(clockid_t clock, Instant at) const { return at.time_since_epoch() + reading_at_start(clock); }
  Instant when(clockid_t clock, Duration reading) const;

 private:
  Duration reading_at_start(clockid_t clock) const;

  Date start_;
  Instant booted_{-kUptimeAtStart};
};

}  // namespace vgrid
