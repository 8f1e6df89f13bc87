#include "interpose/cpu/clocks.h"

#include <cerrno>

#include "core/call_error.h"

namespace vgrid {

Duration Clocks::reading_at_start(clockid_t clock) const {
  switch (clock) {
    case CLOCK_REALTIME:
    case CLOCK_REALTIME_COARSE:
    case CLOCK_REALTIME_ALARM:
    case CLOCK_TAI:
      return start_.time_since_epoch();
    case CLOCK_MONOTONIC:
    case CLOCK_MONOTONIC_RAW:
    case CLOCK_MONOTONIC_COARSE:
    case CLOCK_BOOTTIME:
    case CLOCK_BOOTTIME_ALARM:
      return uptime(Instant{});
    default:
      throw CallError{EINVAL};
  }
}

Instant Clocks::when(clockid_t clock, Duration reading) const {
  const Duration at_start = reading_at_start(clock);
  return reading == Duration::max() ? kNever : Instant(reading - at_start);
}

}  // namespace vgrid
