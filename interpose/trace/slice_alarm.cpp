#include "interpose/trace/slice_alarm.h"

#include <utility>

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace vgrid {

namespace {

/// Each takes one of the worker's descriptors.
constexpr int kMostAlarms = 1024;
int alarms_open = 0;
bool are_alarms_refused = false;

Fd open_alarm(pid_t tid, std::uint64_t counter, std::uint64_t period) {
  perf_event_attr request{.type = PERF_TYPE_SOFTWARE, .size = sizeof request, .config = counter};
  request.sample_period = period;
  // Without the kernel's time, the alarm rings only while the thread runs its own code, and never interrupts
  // a call.
  request.exclude_kernel = request.exclude_hv = 1;
  Fd alarm(syscall(SYS_perf_event_open, &request, tid, -1, -1, PERF_FLAG_FD_CLOEXEC));
  if (!alarm) {
    are_alarms_refused = errno != ESRCH && errno != EMFILE;
    return alarm;
  }
  ++alarms_open;
  const f_owner_ex owner{F_OWNER_TID, tid};
  // SIGSTOP cannot be blocked. The thread never gets it, as its tracer sees it first.
  fcntl(alarm.get(), F_SETSIG, SIGSTOP);
  fcntl(alarm.get(), F_SETOWN_EX, &owner);
  fcntl(alarm.get(), F_SETFL, O_ASYNC);
  return alarm;
}

}  // namespace

bool SliceAlarm::set(pid_t tid, Duration slice) { return set(tid, PERF_COUNT_SW_TASK_CLOCK, slice.count()); }

bool SliceAlarm::set_to_faults(pid_t tid, std::uint64_t faults) {
  return set(tid, PERF_COUNT_SW_PAGE_FAULTS, faults);
}

bool SliceAlarm::set(pid_t tid, std::uint64_t counter, std::uint64_t period) {
  turns_unused_ = 0;
  if (!event_) {
    if (alarms_open < kMostAlarms && !are_alarms_refused) event_ = open_alarm(tid, counter, period);
    return is_set_ = static_cast<bool>(event_);
  }
  ioctl(event_.get(), PERF_EVENT_IOC_PERIOD, &period);
  if (!std::exchange(is_set_, true)) ioctl(event_.get(), PERF_EVENT_IOC_ENABLE, 0);
  return true;
}

void SliceAlarm::clear() {
  constexpr int kTurnsKept = 64;
  if (std::exchange(is_set_, false)) ioctl(event_.get(), PERF_EVENT_IOC_DISABLE, 0);
  if (event_ && ++turns_unused_ == kTurnsKept) close();
}

void SliceAlarm::close() {
  if (std::exchange(event_, {})) --alarms_open;
}

bool is_slice_alarm(const siginfo_t& signal) {
  return signal.si_signo == SIGSTOP && signal.si_code == POLL_IN;
}

}  // namespace vgrid
