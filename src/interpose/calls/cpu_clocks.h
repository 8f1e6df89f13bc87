// Clocks that count a thread's or a process's virtual CPU time.
#pragma once

#include <sys/resource.h>

#include "interpose/call.h"
#include "interpose/timers.h"

namespace vgrid {

/// Throws CallError{EINVAL} if the clock names no one. The clock stands still once its owner is gone.
IntervalTimer::Clock cpu_clock(const Call& call, clockid_t clock);

/// Replaces what the kernel wrote with the virtual CPU time.
void correct_usage(const Call& call, GuestPtr<rusage> usage, Duration cpu_time);

}  // namespace vgrid
