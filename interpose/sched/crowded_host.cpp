#include "interpose/sched/crowded_host.h"

#include <sys/syscall.h>
#include <algorithm>

#include "interpose/task/host_context.h"

namespace vgrid {

// These handlers give no descriptor, and do no harm if they are asked twice before the kernel runs the call.
bool can_be_asked_at_exit(const Call& call) {
  constexpr std::array kCalls{SYS_futex,       SYS_nanosleep, SYS_clock_nanosleep, SYS_clock_gettime,
                              SYS_sched_yield, SYS_poll,      SYS_select,          SYS_epoll_wait,
                              SYS_read,        SYS_recvfrom,  SYS_recvmsg};
  return std::ranges::count(kCalls, call.number()) > 0;
}

bool may_leave_listener(const Thread& thread) {
  return thread.held.at_entry() && !thread.maybe_signalled && !thread.process->stopping &&
         thread.process->charged && thread.busy_wait.next == busywait::ThreadState::Next::run;
}

bool should_leave_listener(const ProcessTable& processes, const Thread& thread, bool waits) {
  if (processes.thread_count() <= kManyThreads || !may_leave_listener(thread)) return false;
  const Call& call = *thread.call();
  return waits ? can_be_asked_at_exit(call) : call.host().model.running() > static_cast<int>(kManyThreads);
}

void leave_listener(Thread& thread, std::function<Outcome(Call&)> dispatch) {
  const HoldPoint::AtCallEntry& entry = *thread.held.at_entry();
  Kernel& kernel = entry.call->host().worker.kernel;
  thread.tracee.interrupt();
  entry.listener->answer(entry.notification, Outcome::restart().value);
  thread.tracee.await_stop();
  thread.may_stop_again = false;
  thread.process->real_cpu_seen = kernel.cpu_time(thread.process->pid);
  const auto ask = [dispatch = std::move(dispatch)](Call& call) {
    if (!can_be_asked_at_exit(call)) return Outcome::restart();
    Outcome outcome = dispatch(call);
    const bool needs_kernel =
        outcome.kind == Outcome::Kind::pass || outcome.kind == Outcome::Kind::nonblocking_try;
    return needs_kernel ? Outcome::restart() : outcome;
  };
  thread.held.move_to(HoldPoint::AtCallExit{thread.held.leave(), ask});
}

}  // namespace vgrid
