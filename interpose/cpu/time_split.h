// Divides virtual CPU time into user and system time.
//
// The total is exact, but system time is partly an estimate from samples, which can fall as well as rise. As
// in Linux's cputime_adjust, what a guest has once seen is never taken back.
#pragma once

#include "core/units.h"

namespace vgrid {

struct CpuTimes {
  Duration user{};
  Duration system{};

  Duration total() const { return user + system; }
  CpuTimes& operator+=(const CpuTimes& other) {
    user += other.user;
    system += other.system;
    return *this;
  }
  bool operator==(const CpuTimes&) const = default;
};

/// The kernel's clocks of a real process.
struct KernelClocks {
  Duration exact;
  /// These two advance by a whole tick whenever one finds the process running.
  Duration sampled;
  Duration sampled_user;
};

class TimeSplit {
 public:
  /// A measured turn took `real` on the machine's core, without vgrid's overhead, and was charged `charged`.
  void add_measured(Duration real, Duration charged) {
    real_ += real;
    charged_ += charged;
  }
  bool has_measured() const { return real_ > 0s; }

  /// The part of the measured turns that was spent in the kernel.
  double kernel_part(const KernelClocks& clocks) const;

  /// `known_system` is the system time that was charged as such, outside the measured turns. The two parts
  /// sum to `total`, and neither is less than the last time.
  CpuTimes divide(Duration total, Duration known_system, double kernel_part = 0);

 private:
  Duration real_{};
  Duration charged_{};
  CpuTimes shown_;
};

}  // namespace vgrid
