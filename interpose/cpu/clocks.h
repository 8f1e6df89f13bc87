// A host's clocks, as functions of virtual time.
//
// Its oscillator may drift. CLOCK_MONOTONIC_RAW counts the oscillator, CLOCK_MONOTONIC adds the correction
// that the guests' root has asked for, and the date is that plus an offset which can be stepped.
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

  /// In 2232. Linux leaves 30 years before its count of nanoseconds would overflow.
  static constexpr Duration kLatestDate = Duration::max() - 30 * 365 * 24h;

  explicit Clocks(Date start) : date_at_boot_(start.time_since_epoch() - kUptimeAtStart) {}

  /// Whether `clock` counts CPU time.
  static bool is_cpu_clock(clockid_t clock) {
    return clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
  }
  /// Whether a step moves it.
  static bool is_date(clockid_t clock);
  static std::uint64_t cycles(Instant at) {
    return (at.time_since_epoch() + kUptimeAtStart).count() * kCyclesPerNanosecond;
  }

  /// The date and the drift stay.
  void reboot(Instant at);
  /// These two are parts of one, and positive for a clock that runs too fast.
  void set_drift(Instant at, double drift);
  void set_correction(Instant at, double correction);
  /// The date stays within what Linux can have.
  void step(Instant at, Duration by);
  void set_tai_offset(Duration offset) { tai_offset_ = offset; }

  /// Whether every clock is virtual time plus a constant, and the monotonic ones agree.
  bool is_steady() const { return drift_ == 0 && correction_ == 0 && raw_ == monotonic_; }
  /// Tells this boot from the host's others.
  Instant booted() const { return booted_; }
  Duration uptime(Instant at) const { return read(CLOCK_MONOTONIC, at); }
  Duration date(Instant at) const { return read(CLOCK_REALTIME, at); }

  // For clocks that do not count CPU time. They throw CallError{EINVAL} for an unknown one, and assume that
  // the present rates have always held, and will.
  Duration read(clockid_t clock, Instant at) const;
  /// The first time at which it shows this much.
  Instant when(clockid_t clock, Duration reading) const;

 private:
  /// How much faster than virtual time the clock runs.
  double excess_rate(clockid_t clock) const;
  Duration reading_at_change(clockid_t clock) const;
  void begin_change(Instant at);

  /// The last change of a rate, and the two monotonic clocks then.
  Instant changed_{};
  Duration raw_ = kUptimeAtStart;
  Duration monotonic_ = kUptimeAtStart;
  Duration date_at_boot_;
  Duration tai_offset_{};
  double drift_ = 0;
  double correction_ = 0;
  Instant booted_{-kUptimeAtStart};
};

}  // namespace vgrid
