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

inline void apply_setting(const Call& call, IntervalTimer& timer, clockid_t clock, const itimerspec& setting,
                          bool absolute) {
  const Duration value = to_duration(setting.it_value);
  const Duration period = to_duration(setting.it_interval);
  Instant first = later(Instant(timer.reading()), value);
  if (absolute) first = timer.counts_cpu_time() ? Instant(value) : call.host().clocks.when(clock, value);
  timer.set(value == 0s ? std::nullopt : std::optional(first.time_since_epoch()), period);
}

}  // namespace vgrid
