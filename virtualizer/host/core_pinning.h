// A worker and its guests share one physical core: a call that crosses cores costs eight times as much.
#pragma once

#include <sched.h>

#include "core/fd.h"

namespace vgrid {

class PinnedCore {
 public:
  /// Pins the calling process, and what it starts, to a core that no other run has. If all are taken, it
  /// shares one.
  PinnedCore();
  bool is_shared() const { return !claim_; }
  int number() const { return core_; }
  /// Lets a process, and what it starts, also use the cores that no run has now.
  void lend_spare_cores(pid_t process) const;
  void pin(pid_t process) const;

 private:
  cpu_set_t allowed_{};
  int core_;
  Fd claim_;
};

/// The rate of double-precision arithmetic of the calling thread's core, without vector instructions.
double measure_flop_rate(int rounds = 200'000);

}  // namespace vgrid
