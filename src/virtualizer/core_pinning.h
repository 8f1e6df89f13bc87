// A worker and its guests share one physical core: a call that crosses cores costs eight times as much.
#pragma once

#include "core/fd.h"

namespace vgrid {

class PinnedCore {
 public:
  /// Pins the calling process, and what it starts, to a core that no other run has. If all are taken, it
  /// shares one.
  PinnedCore();
  bool is_shared() const { return !claim_; }

 private:
  Fd claim_;
};

/// The rate of double-precision arithmetic of the calling thread's core, without vector instructions.
double measure_flop_rate();

}  // namespace vgrid
