// Durations as the kernel's structs hold them.
#pragma once

#include <sys/time.h>

#include <cerrno>
#include <ctime>
#include <optional>

#include "core/units.h"
#include "interpose/trace/guest_memory.h"

namespace vgrid {

/// The unit of `times` and of /proc: USER_HZ is 100.
constexpr Duration kClockTick = 10ms;

inline timespec to_timespec(Duration span) { return {span / 1s, (span % 1s).count()}; }
inline timeval to_timeval(Duration span) { return {span / 1s, span % 1s / 1us}; }

/// Throws CallError{EINVAL} where Linux would refuse the value. Centuries become `Duration::max()`.
inline Duration to_duration(const timespec& time) {
  if (time.tv_sec < 0 || time.tv_nsec < 0 || time.tv_nsec >= 1'000'000'000) throw CallError{EINVAL};
  if (time.tv_sec >= Duration::max() / 1s) return Duration::max();
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

/// A file's time since 1970, if a Duration can hold it.
inline std::optional<Duration> to_date(const timespec& time) {
  if (time.tv_sec < 0 || time.tv_sec >= Duration::max() / 1s) return std::nullopt;
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

inline Duration to_duration(const timeval& time) {
  if (time.tv_usec < 0 || time.tv_usec >= 1'000'000) throw CallError{EINVAL};
  return to_duration(timespec{time.tv_sec, time.tv_usec * 1000});
}

}  // namespace vgrid
