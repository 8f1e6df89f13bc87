// Clocks that count a thread's or a process's virtual CPU time.
#pragma once

#include <sys/resource.h>

#include "interpose/call.h"
#include "interpose/cpu/time_split.h"
#include "interpose/timers.h"

namespace vgrid {

/// What a CPU clock counts: the kernel's CPUCLOCK_PROF, CPUCLOCK_VIRT and CPUCLOCK_SCHED.
enum class CpuClockKind { user_and_system, user, exact };

/// The id of a process's clock. A pid of 0 stands for whoever reads it.
constexpr clockid_t process_cpu_clock(pid_t pid, CpuClockKind kind) {
  return static_cast<clockid_t>(~static_cast<unsigned>(pid) << 3 | static_cast<unsigned>(kind));
}

/// Throws CallError{EINVAL} if the clock names no one. The clock stands still once its owner is gone.
IntervalTimer::Clock cpu_clock(const Call& call, clockid_t clock);

/// Replaces what the kernel wrote with the virtual CPU time.
void correct_usage(const Call& call, GuestPtr<rusage> usage, const CpuTimes& times);

}  // namespace vgrid
