// Ends a thread's slice on time, even if the worker does not get the core back.
//
// The worker's own timer can be a scheduler tick late on a busy machine. This one is a perf event on the
// thread's CPU time, which signals the thread itself. Where the machine does not allow perf events, there is
// no alarm.
#pragma once

#include <csignal>

#include "core/fd.h"
#include "core/units.h"

namespace vgrid {

/// Rings until the descriptor is closed. None if perf events are not allowed.
Fd set_slice_alarm(pid_t tid, Duration slice);

bool is_slice_alarm(const siginfo_t& signal);

}  // namespace vgrid
