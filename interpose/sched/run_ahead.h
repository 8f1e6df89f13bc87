// Lets a worker that waits for other workers begin the next slice of a thread that only computes.
//
// A thread that has used up its slice gets its next one when the CPU model has worked the last one off. Two
// such threads on two workers are seldom due within one window, so each worker would wait while the other
// computes. The early part of the slice runs only the thread's own instructions, and ends before any system
// call or trap. It is charged with the rest of that slice, so no virtual time changes.
#pragma once

#include "interpose/sched/turn.h"

namespace vgrid {

class RunAhead {
 public:
  explicit RunAhead(TurnParts& parts) : parts_(parts), host_(parts.host) {}

  /// For a thread whose turn has just ended.
  void offer(Thread& thread, const TurnResult& turn);

 private:
  /// Whether nothing else on its host could tell when its next slice runs.
  bool is_unobserved(const Thread& thread) const;
  /// Returns whether it may go further.
  bool advance(Thread& thread);
  /// Returns whether it was stopped by the clock, and not by something that it did.
  bool run_for(Thread& thread, Duration time);

  TurnParts& parts_;
  HostContext& host_;
};

}  // namespace vgrid
