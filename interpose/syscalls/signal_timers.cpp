// Timers that end in a signal: alarm, itimers and POSIX timers.
#include "interpose/syscalls/handlers.h"
#include "interpose/syscalls/timer_settings.h"
#include "interpose/task/cpu_usage.h"
#include "interpose/task/host_context.h"
#include "interpose/task/process_table.h"
#include "interpose/task/signals.h"
#include "interpose/task/thread.h"

namespace vgrid::calls {
namespace {

void fire(HostContext& host, Signals& signals, const std::shared_ptr<Process>& process, int id) {
  SignalTimer& timer = process->timers.by_id.at(id);
  // One signal stands for all expiries until it is taken.
  if (timer.signal == 0 || std::exchange(timer.queued, true)) return;
  siginfo_t info{.si_signo = timer.signal, .si_code = SI_TIMER};
  info.si_timerid = id;
  info.si_value = timer.value;
  signals.send(process, timer.thread, timer.signal, &info);
  host.scheduler().activity();
  host.scheduler().settle();
}

SignalTimer& add_timer(const Call& call, Signals& signals, CpuUsage& cpu_usage, int id, SignalTimer timer) {
  HostContext& host = call.host();
  timer.timer = std::make_unique<IntervalTimer>(
      host.timers, Clocks::is_cpu_clock(timer.clock) ? cpu_usage.clock(call.thread(), timer.clock) : nullptr,
      [&host, &signals, process = std::weak_ptr(call.thread().process), id] {
        fire(host, signals, process.lock(), id);
      });
  return call.process().timers.by_id[id] = std::move(timer);
}

SignalTimer& itimer(const Call& call, Signals& signals, CpuUsage& cpu_usage, int which) {
  if (which < ITIMER_REAL || which > ITIMER_PROF) throw CallError{EINVAL};
  auto& timers = call.process().timers.by_id;
  if (const auto found = timers.find(-1 - which); found != timers.end()) return found->second;
  constexpr std::array kSignals{SIGALRM, SIGVTALRM, SIGPROF};
  constexpr std::array<clockid_t, 3> kClocks{CLOCK_MONOTONIC, process_cpu_clock(0, CpuClockKind::user),
                                             CLOCK_PROCESS_CPUTIME_ID};
  return add_timer(call, signals, cpu_usage, -1 - which, {nullptr, kClocks.at(which), kSignals.at(which)});
}

SignalTimer& posix_timer(const Call& call) {
  const auto found = call.process().timers.by_id.find(call.integer(0));
  if (call.integer(0) < 0 || found == call.process().timers.by_id.end()) throw CallError{EINVAL};
  return found->second;
}

void set(SignalTimer& timer, const itimerspec& setting, bool absolute) {
  apply_setting(*timer.timer, timer.clock, setting, absolute);
  timer.queued = false;
  timer.overrun = 0;
}

itimerval in_microseconds(const IntervalTimer& timer) {
  const IntervalTimer::Setting setting = timer.get();
  return {to_timeval(setting.period), to_timeval(std::chrono::ceil<std::chrono::microseconds>(setting.left))};
}

}  // namespace

Outcome alarm(Call& call, Signals& signals, CpuUsage& cpu_usage) {
  SignalTimer& timer = itimer(call, signals, cpu_usage, ITIMER_REAL);
  const Duration left = timer.timer->get().left;
  set(timer, {{}, {static_cast<unsigned>(call.integer(0)), 0}}, false);
  // A timer that is still running must not read as zero.
  return Outcome::answer(left == 0s ? 0 : std::max<long>(left / 1s + (left % 1s >= 500ms ? 1 : 0), 1));
}

Outcome getitimer(Call& call, Signals& signals, CpuUsage& cpu_usage) {
  call.memory().write(call.pointer<itimerval>(1),
                      in_microseconds(*itimer(call, signals, cpu_usage, call.integer(0)).timer));
  return Outcome::answer(0);
}

Outcome setitimer(Call& call, Signals& signals, CpuUsage& cpu_usage) {
  SignalTimer& timer = itimer(call, signals, cpu_usage, call.integer(0));
  const itimerval setting = call.word(1) ? call.read<itimerval>(1) : itimerval{};
  const itimerval old = in_microseconds(*timer.timer);
  set(timer, {to_timespec(to_duration(setting.it_interval)), to_timespec(to_duration(setting.it_value))},
      false);
  call.memory().write_if_asked(call.pointer<itimerval>(2), old);
  return Outcome::answer(0);
}

Outcome timer_create(Call& call, Signals& signals, ProcessTable& processes, CpuUsage& cpu_usage) {
  const int id = call.process().timers.next_id;
  SignalTimer timer{nullptr, call.integer(0), SIGALRM, {.sival_int = id}};
  if (!Clocks::is_cpu_clock(timer.clock)) call.host().clocks.read(timer.clock, call.now());
  if (call.word(1)) {
    const auto event = call.read<sigevent>(1);
    const bool silent = event.sigev_notify == SIGEV_NONE;
    timer.signal = silent ? 0 : event.sigev_signo;
    timer.value = event.sigev_value;
    if (event.sigev_notify == SIGEV_THREAD_ID) {
      const Thread* thread = processes.find_thread(event._sigev_un._tid);
      if (!thread || thread->process != call.thread().process) return Outcome::fail(EINVAL);
      timer.thread = thread->tracee.tid();
    } else if (event.sigev_notify < SIGEV_SIGNAL || event.sigev_notify > SIGEV_THREAD) {
      return Outcome::fail(EINVAL);
    }
    if (!silent && (timer.signal <= 0 || timer.signal >= NSIG)) return Outcome::fail(EINVAL);
  }
  call.memory().write(call.pointer<int>(2), id);
  add_timer(call, signals, cpu_usage, id, std::move(timer));
  ++call.process().timers.next_id;
  return Outcome::answer(0);
}

Outcome timer_settime(Call& call) {
  SignalTimer& timer = posix_timer(call);
  if (!call.word(2)) return Outcome::fail(EINVAL);
  const itimerspec old = setting_of(*timer.timer);
  set(timer, call.read<itimerspec>(2), call.integer(1) & TIMER_ABSTIME);
  call.memory().write_if_asked(call.pointer<itimerspec>(3), old);
  return Outcome::answer(0);
}

Outcome timer_gettime(Call& call) {
  call.memory().write(call.pointer<itimerspec>(1), setting_of(*posix_timer(call).timer));
  return Outcome::answer(0);
}

Outcome timer_getoverrun(Call& call) { return Outcome::answer(posix_timer(call).overrun); }

Outcome timer_delete(Call& call) {
  posix_timer(call);
  call.process().timers.by_id.erase(call.integer(0));
  return Outcome::answer(0);
}

}  // namespace vgrid::calls
