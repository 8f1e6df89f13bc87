#include "interpose/task/cpu_clock_sum.h"

#include <csignal>

#include "interpose/task/cpu_usage.h"
#include "interpose/trace/time_formats.h"

namespace vgrid {

// SIGURG is ignored by default, and the timer would take a century to send it.
CpuClockSum::CpuClockSum(pid_t process) {
  sigevent event{.sigev_signo = SIGURG, .sigev_notify = SIGEV_SIGNAL};
  const itimerspec never{{}, to_timespec(100 * 365 * 24h)};
  if (timer_t timer{}; timer_create(process_cpu_clock(process, CpuClockKind::exact), &event, &timer) == 0)
    timer_settime(timer_.emplace(timer), 0, &never, nullptr);
}

}  // namespace vgrid
