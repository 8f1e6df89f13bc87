// The quantities of a virtual grid, each a type of its own.
#pragma once

#include <chrono>
#include <compare>
#include <cstdint>

namespace vgrid {

using namespace std::chrono_literals;

using Duration = std::chrono::nanoseconds;

/// Virtual time, counted from the start of the run.
struct VirtualClock {
  using duration = Duration;
};
using Instant = std::chrono::time_point<VirtualClock>;

/// A date in UTC.
using Date = std::chrono::sys_time<Duration>;

constexpr Instant kNever = Instant::max();

/// `from + span`, or `kNever` where that would overflow.
constexpr Instant later(Instant from, Duration span) { return span >= kNever - from ? kNever : from + span; }

constexpr double to_seconds(Duration span) { return std::chrono::duration<double>(span).count(); }
constexpr double to_seconds(Instant at) { return to_seconds(at.time_since_epoch()); }

/// `span * factor`, to the nearest nanosecond.
constexpr Duration scaled(Duration span, double factor) {
  const std::chrono::duration<double, std::nano> exact = span * factor;
  return exact < Duration::max() ? std::chrono::round<Duration>(exact) : Duration::max();
}

struct Bytes {
  std::uint64_t count = 0;
  auto operator<=>(const Bytes&) const = default;
};

struct BitRate {
  std::uint64_t per_second = 0;
  auto operator<=>(const BitRate&) const = default;

  constexpr Duration time_for(Bytes size) const {
    return scaled(1s, 8.0 * static_cast<double>(size.count) / static_cast<double>(per_second));
  }
  constexpr Bytes carried_in(Duration span) const {
    return {static_cast<std::uint64_t>(static_cast<double>(per_second) * to_seconds(span) / 8)};
  }
};

}  // namespace vgrid
