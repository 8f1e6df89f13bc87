// How a worker waits, in real time, while a guest thread has the turn.
#pragma once

#include <chrono>

#include "core/cycle_counter.h"
#include "core/fd.h"
#include "core/units.h"
#include "interpose/gate/door.h"

namespace vgrid {

class Vigil {
 public:
  struct Signs {
    bool call = false;
    /// Some traced thread may have stopped or died.
    bool stop = false;
    bool deadline = false;
    /// How often the timer has rung too early, and so has taken the core from the guest for nothing.
    int early_rings = 0;
  };

  /// Blocks SIGCHLD in the calling thread.
  Vigil();

  /// Waits for at least one sign. With no door, calls are left where they are.
  /// The guest has been running `since` then.
  Signs wait(const Door* door, RealClock::time_point deadline, RealClock::time_point since = {});

 private:
  Fd stops_;
  Fd timer_;
  RealClock::time_point armed_for_ = RealClock::time_point::max();
};

/// The CPU time that all threads of a process have had, or zero once it is gone.
std::chrono::nanoseconds cpu_time_of(pid_t process);

}  // namespace vgrid
