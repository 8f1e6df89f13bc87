#include "interpose/cpu/clocks.h"

#include <algorithm>
#include <cerrno>
#include <tuple>

#include "core/call_error.h"

namespace vgrid {

bool Clocks::is_date(clockid_t clock) {
  return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_REALTIME_ALARM ||
         clock == CLOCK_TAI;
}

Duration Clocks::reading_at_change(clockid_t clock) const {
  if (is_date(clock)) return monotonic_ + date_at_boot_ + (clock == CLOCK_TAI ? tai_offset_ : 0s);
  if (clock == CLOCK_MONOTONIC_RAW) return raw_;
  if (clock != CLOCK_MONOTONIC && clock != CLOCK_MONOTONIC_COARSE && clock != CLOCK_BOOTTIME &&
      clock != CLOCK_BOOTTIME_ALARM)
    throw CallError{EINVAL};
  return monotonic_;
}

double Clocks::excess_rate(clockid_t clock) const {
  return clock == CLOCK_MONOTONIC_RAW ? drift_ : drift_ + correction_ + drift_ * correction_;
}

Duration Clocks::read(clockid_t clock, Instant at) const {
  const Duration passed = at - changed_;
  return reading_at_change(clock) + passed + scaled(passed, excess_rate(clock));
}

Instant Clocks::when(clockid_t clock, Duration reading) const {
  const Duration ahead = reading - reading_at_change(clock);
  const double excess = excess_rate(clock);
  if (reading == Duration::max() || (excess != 0 && ahead > kLatestDate / 2)) return kNever;
  Instant time = later(changed_, ahead - scaled(ahead, excess / (1 + excess)));
  if (excess == 0) return time;
  while (read(clock, time) >= reading) time -= 1ns;
  while (read(clock, time) < reading) time += 1ns;
  return time;
}

void Clocks::begin_change(Instant at) {
  std::tie(raw_, monotonic_, changed_) = std::tuple(read(CLOCK_MONOTONIC_RAW, at), uptime(at), at);
}

void Clocks::set_drift(Instant at, double drift) {
  begin_change(at);
  drift_ = drift;
}

void Clocks::set_correction(Instant at, double correction) {
  begin_change(at);
  correction_ = correction;
}

void Clocks::step(Instant at, Duration by) {
  date_at_boot_ += std::clamp(by, -date(at), kLatestDate - date(at));
}

void Clocks::reboot(Instant at) {
  date_at_boot_ = date(at) - kUptimeAfterReboot;
  changed_ = at;
  raw_ = monotonic_ = kUptimeAfterReboot;
  tai_offset_ = {};
  correction_ = 0;
  booted_ = at - kUptimeAfterReboot;
}

}  // namespace vgrid
