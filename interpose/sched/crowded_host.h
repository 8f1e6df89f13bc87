// Keeps the cost of a call from growing with the number of threads on its host.
//
// For each use of a seccomp listener, the kernel searches a list of all the calls that wait for a reply. So
// on a host with many threads, one that will stay in its call for some time is moved to a ptrace stop at the
// call's exit, with the call set to be restarted. The handler is then asked there.
#pragma once

#include "interpose/task/process_table.h"
#include "interpose/task/thread.h"

namespace vgrid {

/// Above this, the search costs more than the move. The same holds for the sum of a process's CPU clock.
constexpr std::size_t kManyThreads = 192;

bool may_leave_listener(const Thread& thread);
/// Any other call is made anew.
bool can_be_asked_at_exit(const Call& call);
/// For a thread that is about to compute, or to wait if `waits`.
bool should_leave_listener(const ProcessTable& processes, const Thread& thread, bool waits);
void leave_listener(Thread& thread, std::function<Outcome(Call&)> dispatch);

}  // namespace vgrid
