// How much of some virtual time may be wrong, by cause.
#pragma once

#include <algorithm>

#include "core/units.h"

namespace vgrid {

struct Uncertainty {
  /// Turns that were too short to measure.
  Duration short_turns{};
  /// Spins that were not understood, and so were charged as work.
  Duration spins{};
  /// Time measured while something else disturbed the machine.
  Duration disturbance{};
  /// What cores would have lost by competing for memory. In vgrid they take turns, and so do not compete.
  Duration contention{};

  Duration total() const { return short_turns + spins + disturbance + contention; }
  Uncertainty& operator+=(const Uncertainty& other) {
    short_turns += other.short_turns;
    spins += other.spins;
    disturbance += other.disturbance;
    contention += other.contention;
    return *this;
  }
  bool operator==(const Uncertainty&) const = default;

  /// Turns a sum over threads, which used `cpu_time` in `elapsed`, into a part of that elapsed time.
  Uncertainty as_elapsed(Duration cpu_time, Duration elapsed) const {
    const Duration whole = std::max({cpu_time, elapsed, total()});
    if (elapsed <= 0s) return {};
    // Rounding down keeps the total within the elapsed time.
    const auto part = [&](Duration time) {
      return Duration(
          static_cast<std::int64_t>(static_cast<__int128>(time.count()) * elapsed.count() / whole.count()));
    };
    return {part(short_turns), part(spins), part(disturbance), part(contention)};
  }
};

/// Virtual CPU time, summed over threads.
struct Usage {
  Duration cpu_time{};
  Uncertainty uncertain;

  bool operator==(const Usage&) const = default;
};

}  // namespace vgrid
