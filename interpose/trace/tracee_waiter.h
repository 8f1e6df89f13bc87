// How a worker waits, in real time, while a guest thread has the turn.
#pragma once

#include <chrono>

#include "core/cycle_counter.h"
#include "core/fd.h"
#include "core/units.h"
#include "interpose/trace/seccomp_listener.h"

namespace vgrid {

class TraceeWaiter {
 public:
  struct Ready {
    bool call = false;
    /// Some traced thread may have stopped or died.
    bool stop = false;
    bool deadline = false;
    /// How often the timer has rung too early, and so has taken the core from the guest for nothing.
    int early_rings = 0;
  };

  /// Blocks SIGCHLD in the calling thread.
  TraceeWaiter();
  TraceeWaiter(const TraceeWaiter&) = delete;
  virtual ~TraceeWaiter() = default;

  /// Waits for a call, a ptrace stop or the deadline. With no listener, calls are left unread. `since` is
  /// when the guest began to run.
  virtual Ready wait(const SeccompListener* listener, RealClock::time_point deadline,
                     RealClock::time_point since = {});

 private:
  Fd stops_;
  Fd timer_;
  RealClock::time_point armed_for_ = RealClock::time_point::max();
};

}  // namespace vgrid
