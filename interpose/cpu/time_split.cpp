#include "interpose/cpu/time_split.h"

#include <algorithm>

namespace vgrid {

// Holding a thread costs it kernel time only. So all its real user time is its own, and the rest of what was
// measured is the kernel's work for it.
double TimeSplit::kernel_part(const KernelClocks& clocks) const {
  if (real_ <= 0s || clocks.sampled <= clocks.sampled_user) return 0;
  const double user = to_seconds(clocks.exact) * to_seconds(clocks.sampled_user) / to_seconds(clocks.sampled);
  return std::clamp(1 - user / to_seconds(real_), 0.0, 1.0);
}

CpuTimes TimeSplit::divide(Duration total, Duration known_system, double kernel_part) {
  if (total <= shown_.total()) return shown_;
  const Duration system =
      std::clamp(known_system + scaled(charged_, kernel_part), shown_.system, total - shown_.user);
  return shown_ = {total - system, system};
}

}  // namespace vgrid
