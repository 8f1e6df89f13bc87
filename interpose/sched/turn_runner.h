// The scheduler's view of a turn: it hands over a thread and what should happen to its call, and learns how
// far the thread got and what that cost. traced_turns.h runs real threads, and unit tests have a fake.
#pragma once

#include "interpose/cpu/accounting.h"
#include "interpose/task/thread.h"

namespace vgrid {

enum class TurnEnd {
  /// It is at the start of a call, or stopped at something else that takes effect once the time is paid.
  held,
  /// A non-blocking try has found that the call would block, and the thread is back at the call's start.
  must_wait,
  /// A continuation keeps the thread.
  must_wait_at_exit,
  suspended,
  vforked,
  /// It fell asleep in a call that vgrid does not intercept, and was pulled out.
  blocked,
  gone,
};
struct TurnResult {
  TurnEnd end;
  Charge charge;
  Wait wait;
  Thread* child = nullptr;
  /// Of the calls that it has made on the fast path.
  std::vector<DeferredEffects::Effect> effects;
  bool has_used_its_slice = false;
  bool has_hit_watchpoint = false;
  /// Neither the thread nor its call can have written to memory that others wait on.
  bool was_empty = false;
  /// Its slice ended in a loop that looks like a wait, and that nothing is proved of.
  bool may_spin_unseen = false;
};

/// A thread that has spun in a loop with no breakpoint may spin again at once, unseen until its slice ends.
/// So its slices start at the least that a perf event can time, and double.
constexpr Duration kSliceAfterSpin = 10us;

class TurnRunner {
 public:
  virtual ~TurnRunner() = default;
  /// Releases the thread as `outcome` says, and returns once it is held again. `cores_woken` counts the idle
  /// cores on which its call has started other threads.
  virtual TurnResult run(Thread& thread, Outcome& outcome, int cores_woken) = 0;
};

}  // namespace vgrid
