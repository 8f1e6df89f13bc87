// What being held costs a guest thread in CPU time of its own. `cpu: measured` takes it off each turn.
#pragma once

#include <memory>

#include "core/timing.h"
#include "interpose/trace/tracee_waiter.h"

namespace vgrid {

struct Overheads {
  /// From one intercepted call to the next, and from a ptrace stop to a call.
  Duration call{};
  Duration stop_to_call{};
  /// From a stop to a stop: one that vgrid asks for, an `int3`, and one by a debug register.
  Duration stop{};
  Duration breakpoint{};
  Duration watchpoint{};
  /// The end of a slice: the timer's interrupt, the switch to the worker, and the stop.
  Duration slice_end{};
  /// What a SliceAlarm adds to any turn, and to one that it ends.
  Duration alarm{};
  Duration alarm_ring{};
  /// A trapped instruction, with its stop.
  Duration fault{};
  /// A reading of the process's CPU clock, from which vgrid's vDSO works out the time.
  Duration fast_reading{};
  /// Transfers on the Unix socket that stands in for an Internet socket.
  TransferCosts stand_in;
};

/// Times a child process that is held as guests are, on the calling thread's core.
class OverheadMeter {
 public:
  /// Takes some milliseconds.
  explicit OverheadMeter(TraceeWaiter& tracee_waiter);
  OverheadMeter(const OverheadMeter&) = delete;
  ~OverheadMeter();

  /// Call between turns. A shared machine's speed drifts by tens of percent, so now and then it measures
  /// again.
  const Overheads& current();

 private:
  class Subject;

  std::unique_ptr<Subject> subject_;
  Overheads first_;
  Overheads current_;
  int turns_ = 0;
};

}  // namespace vgrid
