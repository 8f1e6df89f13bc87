// What the rest of the interposer may ask of a host's scheduler. sched/scheduler.h has the one real
// implementation, and unit tests have a fake.
#pragma once

#include "core/units.h"

namespace vgrid {

struct Process;
struct Thread;

class ThreadScheduler {
 public:
  virtual ~ThreadScheduler() = default;

  /// Gives a stopped thread its next turn at `time`.
  virtual void start(Thread& thread, Instant time) = 0;
  /// Has a waiting thread's handler asked again, or a spinning thread look again. Otherwise does nothing.
  virtual void wake(Thread& thread) = 0;
  /// The same, after the time that Linux takes to start a thread on an idle core.
  virtual void wake_from_futex(Thread& thread) = 0;
  /// A signal has come for a thread that is paying for a recorded turn, which may be far longer than a slice.
  virtual void signal_in_turn(Thread& thread, bool is_fatal) = 0;
  /// For the thread that has the turn, and a core to itself: moves the worker's clock to `time`, before which
  /// no event may lie. `system` is the part of that computing which counts as the kernel's.
  virtual void compute_until(Thread& thread, Instant time, Duration system) = 0;
  /// Forgets a thread that has died.
  virtual void withdraw(Thread& thread) = 0;

  // Each of these wakes the threads that wait for the matching `Wait::Also`.
  /// Null stands for any parent.
  virtual void child_changed(const Process* parent) = 0;
  virtual void terminal_used() = 0;
  virtual void locks_may_be_free() = 0;
  /// Something has happened on the host outside a turn, such as a packet's arrival.
  virtual void activity() = 0;
  /// Guests' memory may have been written outside a turn.
  virtual void memory_changed() = 0;

  /// Wakes the threads that have been sent a signal, or whose descriptors have become ready.
  virtual void settle() = 0;
};

}  // namespace vgrid
