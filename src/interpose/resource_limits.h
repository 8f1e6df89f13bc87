// The resource limits that vgrid keeps in the kernel's place. The kernel would hold RLIMIT_CPU against real
// CPU time. RLIMIT_NICE and RLIMIT_RTPRIO bound priorities that are virtual, and the kernel would not let a
// guest's root raise them.
#pragma once

#include <sys/resource.h>

#include <memory>

#include "interpose/cpu/priority.h"

namespace vgrid {

class GuestHost;
struct Process;

struct ResourceLimits {
  rlimit cpu{RLIM_INFINITY, RLIM_INFINITY};
  rlimit nice{};
  rlimit real_time{};

  /// `resource` is one of the three.
  rlimit& operator[](int resource) {
    return resource == RLIMIT_CPU ? cpu : resource == RLIMIT_NICE ? nice : real_time;
  }
  Priority::Limits on_priority() const { return {nice.rlim_cur, real_time.rlim_cur}; }
};

/// Sets the timer that enforces a process's RLIMIT_CPU. Call it whenever that is new.
void watch_cpu_limit(GuestHost& host, const std::shared_ptr<Process>& process);

}  // namespace vgrid
