// `struct itimerspec`, for POSIX timers and timerfds alike.
#pragma once

#include "interpose/task/call.h"
#include "interpose/task/host_context.h"
#include "interpose/task/timers.h"
#include "interpose/trace/time_formats.h"

namespace vgrid {

inline itimerspec setting_of(const IntervalTimer& timer) {
  const IntervalTimer::Setting setting = timer.get();
  return {to_timespec(setting.period), to_timespec(setting.left)};
}

inline void apply_setting(IntervalTimer& timer, clockid_t clock, const itimerspec& setting, bool absolute) {
  const Duration value = to_duration(setting.it_value);
  const Duration period = to_duration(setting.it_interval);
  // A step of the date does not move a timer that was set for a span.
  timer.use_clock(absolute ? clock : CLOCK_MONOTONIC);
  const Instant first = absolute ? Instant(value) : later(Instant(timer.reading()), value);
  timer.set(value == 0s ? std::nullopt : std::optional(first.time_since_epoch()), period);
}

}  // namespace vgrid
