// Ending, and waiting for children.
#include <sys/syscall.h>
#include <sys/wait.h>

#include "interpose/sched/process_lifecycle.h"
#include "interpose/syscalls/handlers.h"
#include "interpose/syscalls/resource_usage.h"
#include "interpose/task/blocking.h"
#include "interpose/task/cpu_usage.h"
#include "interpose/task/thread.h"

namespace vgrid::calls {
namespace {

void collect_cpu_time(const Call& call, ProcessLifecycle& lifecycle, pid_t child, GuestPtr<rusage> usage) {
  const CpuTimes time = lifecycle.take_cpu_time_of(child).value_or(CpuTimes());
  call.process().children_cpu_time += time;
  correct_usage(call, usage, time);
}

}  // namespace

Outcome exit(Call& call) {
  CpuUsage::sample(call.host(), call.process());
  if (call.number() == SYS_exit_group) call.host().descriptors.drop(call.process().pid);
  return call.number() == SYS_exit ? Outcome::exit_thread() : Outcome::pass();
}

Outcome wait4(Call& call, ProcessLifecycle& lifecycle) {
  if (auto stop = wait_for_attached(call)) return std::move(*stop);
  return keep_trying({.when = Wait::Also::child, .ended = [&lifecycle](Call& done, long child) {
                        if (child > 0)
                          collect_cpu_time(done, lifecycle, static_cast<pid_t>(child),
                                           done.pointer<rusage>(3));
                      }});
}

Outcome waitid(Call&, ProcessLifecycle& lifecycle) {
  return keep_trying({.when = Wait::Also::child, .ended = [&lifecycle](Call& call, long result) {
                        if (result != 0 || !call.word(2)) return;
                        const bool reaps = (call.integer(3) & WNOWAIT) == 0;
                        collect_cpu_time(call, lifecycle, reaps ? call.read<siginfo_t>(2).si_pid : 0,
                                         call.pointer<rusage>(4));
                      }});
}

}  // namespace vgrid::calls
