#include "interpose/gate/slice_alarm.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace vgrid {

Fd set_slice_alarm(pid_t tid, Duration slice) {
  perf_event_attr request{
      .type = PERF_TYPE_SOFTWARE, .size = sizeof request, .config = PERF_COUNT_SW_TASK_CLOCK};
  request.sample_period = slice.count();
  // So it rings only while the thread runs its own code, and never interrupts a call.
  request.exclude_kernel = request.exclude_hv = 1;
  Fd alarm(syscall(SYS_perf_event_open, &request, tid, -1, -1, PERF_FLAG_FD_CLOEXEC));
  if (!alarm) return alarm;
  const f_owner_ex owner{F_OWNER_TID, tid};
  // SIGSTOP cannot be blocked. The thread never gets it, as its tracer sees it first.
  fcntl(alarm.get(), F_SETSIG, SIGSTOP);
  fcntl(alarm.get(), F_SETOWN_EX, &owner);
  fcntl(alarm.get(), F_SETFL, O_ASYNC);
  return alarm;
}

bool is_slice_alarm(const siginfo_t& signal) {
  return signal.si_signo == SIGSTOP && signal.si_code == POLL_IN;
}

}  // namespace vgrid
