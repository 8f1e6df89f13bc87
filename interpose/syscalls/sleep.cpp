// Sleeping.
#include "interpose/syscalls/handlers.h"
#include "interpose/task/cpu_usage.h"
#include "interpose/task/host_context.h"
#include "interpose/task/thread.h"
#include "interpose/trace/time_formats.h"

namespace vgrid::calls {
namespace {

Outcome sleep_on(Call& call, Duration left, Wait wait, GuestPtr<timespec> remainder) {
  if (left <= 0s) return Outcome::answer(0);
  if (!call.signalled()) return Outcome::wait(std::move(wait));
  call.memory().write_if_asked(remainder, to_timespec(left));
  return Outcome::interrupt(Restart::unless_handled);
}

// The clock cannot outrun all the cores together, so the thread looks again when it could first be due.
Outcome sleep_on_cpu_clock(Call& call, CpuUsage& cpu_usage, clockid_t clock, Duration request, bool absolute,
                           GuestPtr<timespec> remainder) {
  if (clock == CLOCK_THREAD_CPUTIME_ID) return Outcome::fail(EINVAL);
  const Duration now = cpu_usage.clock(call.thread(), clock)();
  const Duration left =
      call.state<Instant>(absolute ? Instant(request) : later(Instant(now), request)) - Instant(now);
  const Duration soonest = std::max<Duration>(left / call.host().facts().cores, 1ms);
  return sleep_on(call, left, {.again_at = later(call.now(), soonest)}, remainder);
}

}  // namespace

Outcome nanosleep(Call& call) {
  call.end_after(to_duration(call.read<timespec>(0)));
  return sleep_on(call, call.time_left(), {}, call.pointer<timespec>(1));
}

Outcome clock_nanosleep(Call& call, CpuUsage& cpu_usage) {
  const clockid_t clock = call.integer(0);
  if (clock == CLOCK_MONOTONIC_RAW || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_MONOTONIC_COARSE) {
    return Outcome::fail(EOPNOTSUPP);
  }
  const bool absolute = call.integer(1) & TIMER_ABSTIME;
  const Duration request = to_duration(call.read<timespec>(2));
  const auto remainder = absolute ? GuestPtr<timespec>() : call.pointer<timespec>(3);
  if (Clocks::is_cpu_clock(clock))
    return sleep_on_cpu_clock(call, cpu_usage, clock, request, absolute, remainder);
  // This refuses an unknown clock.
  call.host().clocks.read(clock, call.now());
  absolute ? call.end_at(clock, request) : call.end_after(request);
  return sleep_on(call, call.time_left(), {}, remainder);
}

}  // namespace vgrid::calls
