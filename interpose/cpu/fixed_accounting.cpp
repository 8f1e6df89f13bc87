#include "interpose/cpu/fixed_accounting.h"

#include <algorithm>

namespace vgrid {

// Half of a turn's cost is shown as user time, so that timers on either kind of time still run.
Charge FixedAccounting::charge(const TurnFacts& turn) {
  if (turn.is_continued) return {};
  const Duration time = Duration(fixed_nanoseconds(key_++)) + turn.calls;
  return {.time = time, .system = time / 2};
}

Duration FixedAccounting::slice(const SliceFacts& facts) const {
  return std::clamp<Duration>(facts.computed, 1ms, 100ms);
}

bool FixedAccounting::must_switch(const Standstill& standstill) {
  constexpr Duration kSoonest = 5s;
  constexpr Duration kLatest = 60s;
  const auto& [computed, is_host_due, is_anything_due, until_end] = standstill;
  return computed >= kSoonest &&
         (is_host_due || computed >= until_end || (is_anything_due && computed >= kLatest));
}

}  // namespace vgrid
