#include "interpose/calls/cpu_clocks.h"

#include "interpose/guest_host.h"
#include "interpose/time_formats.h"

namespace vgrid {
namespace {

template <class Counted>
IntervalTimer::Clock clock_of(const GuestHost& host, const std::shared_ptr<Counted>& counted,
                              bool only_user) {
  if (!counted) throw CallError{EINVAL};
  return [&host, only_user, weak = std::weak_ptr(counted), last = Duration()]() mutable {
    if (const auto alive = weak.lock())
      last = only_user ? host.cpu_usage.of(*alive).user : host.scheduler.cpu_time(*alive);
    return last;
  };
}

}  // namespace

IntervalTimer::Clock cpu_clock(const Call& call, clockid_t clock) {
  // A negative id holds the complement of a pid, a bit for "thread", and two bits for what is counted.
  const pid_t id = clock < 0 ? ~(clock >> 3) : 0;
  if (clock < 0 && (clock & 3) == 3) throw CallError{EINVAL};
  const GuestHost& host = call.host();
  const bool only_user = clock < 0 && static_cast<CpuClockKind>(clock & 3) == CpuClockKind::user;
  if (clock < 0 ? (clock & 4) == 0 : clock == CLOCK_PROCESS_CPUTIME_ID) {
    return clock_of(host, id == 0 ? call.thread().process : host.processes.find(id), only_user);
  }
  Thread* thread = id == 0 ? &call.thread() : host.processes.find_thread(id);
  if (!thread || thread->process != call.thread().process) throw CallError{EINVAL};
  return clock_of(host, thread->shared_from_this(), only_user);
}

void correct_usage(const Call& call, GuestPtr<rusage> usage, const CpuTimes& times) {
  if (!usage) return;
  rusage corrected{to_timeval(times.user), to_timeval(times.system)};
  if (call.host().worker.settings.cpu == CpuMode::measured) {
    const rusage real = call.memory().read(usage);
    corrected.ru_maxrss = real.ru_maxrss;
    corrected.ru_minflt = real.ru_minflt;
  }
  call.memory().write(usage, corrected);
}

}  // namespace vgrid
