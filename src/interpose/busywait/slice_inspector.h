// Looks at a thread whose slice has run out, to see whether it is in a waiting loop that makes no calls.
#pragma once

#include "interpose/process.h"

namespace vgrid::busywait {

struct Inspection {
  /// It is in a waiting loop. If it can be parked there, its `busy_wait.found` is set.
  bool waits = false;
  /// It is in a loop that pauses, and nothing has been proved of that.
  bool is_not_understood = false;
  /// Set if the thread was stepped, and something else stopped it. The caller must deal with that.
  std::optional<Stop> stop;
};

/// Where runs must agree. Whatever this does to the thread, it does not depend on where the slice happened to
/// end. `computed` is its real time since its last call, and sets the effort.
Inspection inspect_repeatably(GuestHost& host, Thread& thread, Duration computed);

/// Where turns are measured. `ran` is what the slice has cost. With no `computed`, only a glance is due.
Inspection inspect(GuestHost& host, Thread& thread, Duration ran, std::optional<Duration> computed);

}  // namespace vgrid::busywait
