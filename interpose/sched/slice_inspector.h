// Looks at a thread whose slice has run out, to see whether it is in a waiting loop that makes no calls.
#pragma once

#include "interpose/busywait/loop_point.h"
#include "interpose/task/thread.h"

namespace vgrid::busywait {

struct Inspection {
  /// It is in a waiting loop. If it can be parked there, its `busy_wait.found` is set.
  bool waits = false;
  /// It is in a loop that pauses, and nothing has been proved of that.
  bool is_not_understood = false;
  /// Set if the thread was stepped, and something else stopped it. The caller must deal with that.
  std::optional<Stop> stop;
};

/// For `cpu: fixed`, where runs must agree. Whatever this does to the thread, it does not depend on where the
/// slice happened to end. `computed` is its real time since its last call, and sets the effort.
Inspection inspect_repeatably(HostContext& host, Thread& thread, Duration computed);

/// For `cpu: measured`. `ran` is what the slice has cost. With no `computed`, no new search is due, and it
/// only checks for a `pause` or goes on with a counting loop that it has found before.
Inspection inspect(HostContext& host, Thread& thread, Duration ran, std::optional<Duration> computed);

/// The `computed` to give it for a thread that has computed this long. The searches get ever less of its
/// time.
Duration measured_effort(Duration computed);

struct Probe {
  std::optional<LoopPoint> point;
  /// As in an Inspection.
  std::optional<Stop> stop;
};
/// For a recorded run: whether the thread is in a wait that a replay can find again. Nothing is learnt from
/// it. With no `computed`, it searches only if the thread has just paused.
Probe probe_for_wait(HostContext& host, Thread& thread, std::optional<Duration> computed);

}  // namespace vgrid::busywait
