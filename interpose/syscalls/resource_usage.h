// `struct rusage`, for getrusage and the calls that wait for children.
#pragma once

#include <sys/resource.h>

#include "interpose/cpu/time_split.h"
#include "interpose/task/call.h"

namespace vgrid {

/// Replaces what the kernel wrote with the virtual CPU time.
void correct_usage(const Call& call, GuestPtr<rusage> usage, const CpuTimes& times);

}  // namespace vgrid
