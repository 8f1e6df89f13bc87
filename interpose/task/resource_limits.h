// A process's resource limits. Guests see these, and never those that vgrid was started with.
//
// The kernel enforces most of them, as far as the machine's hard limits allow. vgrid enforces RLIMIT_CPU,
// which the kernel would hold against real CPU time, and those that bound priorities, which are virtual.
#pragma once

#include <sys/resource.h>

#include <array>
#include <memory>

#include "interpose/cpu/priority.h"

namespace vgrid {

class HostContext;
class Signals;
struct Process;

class ResourceLimits {
 public:
  /// Those of a host's init, which are much like systemd's.
  static ResourceLimits initial(bool must_repeat);

  rlimit& operator[](int resource) { return limits_.at(resource); }
  const rlimit& operator[](int resource) const { return limits_.at(resource); }
  Priority::Limits on_priority() const {
    return {limits_[RLIMIT_NICE].rlim_cur, limits_[RLIMIT_RTPRIO].rlim_cur};
  }

 private:
  std::array<rlimit, RLIM_NLIMITS> limits_{};
};

/// Puts one of a process's limits into effect. A child inherits that, for all but RLIMIT_CPU.
void enforce_limit(HostContext& host, Signals& signals, const std::shared_ptr<Process>& process,
                   int resource);

}  // namespace vgrid
