// Reading clocks.
#include <sys/times.h>

#include "interpose/syscalls/handlers.h"
#include "interpose/syscalls/resource_usage.h"
#include "interpose/task/blocking.h"
#include "interpose/task/cpu_usage.h"
#include "interpose/task/host_context.h"
#include "interpose/task/thread.h"
#include "interpose/trace/time_formats.h"

namespace vgrid::calls {
namespace {

Duration reading(const Call& call, CpuUsage& cpu_usage, clockid_t clock) {
  return Clocks::is_cpu_clock(clock) ? cpu_usage.clock(call.thread(), clock)()
                                     : call.host().clocks.read(clock, call.now());
}

}  // namespace

Outcome clock_gettime(Call& call, CpuUsage& cpu_usage) {
  call.memory().write(call.pointer<timespec>(1), to_timespec(reading(call, cpu_usage, call.integer(0))));
  return Outcome::answer(0);
}

Outcome clock_getres(Call& call, CpuUsage& cpu_usage) {
  const clockid_t clock = call.integer(0);
  reading(call, cpu_usage, clock);
  const bool coarse = clock == CLOCK_REALTIME_COARSE || clock == CLOCK_MONOTONIC_COARSE;
  call.memory().write_if_asked(call.pointer<timespec>(1), to_timespec(coarse ? 4ms : 1ns));
  return Outcome::answer(0);
}

Outcome gettimeofday(Call& call) {
  call.memory().write_if_asked(call.pointer<timeval>(0), to_timeval(call.host().date()));
  call.memory().write_if_asked(call.pointer<struct timezone>(1), {});
  return Outcome::answer(0);
}

Outcome time(Call& call) {
  const std::time_t seconds = call.host().date() / 1s;
  call.memory().write_if_asked(call.pointer<std::time_t>(0), seconds);
  return Outcome::answer(seconds);
}

Outcome times(Call& call, CpuUsage& cpu_usage) {
  const CpuTimes own = cpu_usage.of(call.process());
  const CpuTimes& children = call.process().children_cpu_time;
  call.memory().write_if_asked(call.pointer<tms>(0),
                               {own.user / kClockTick, own.system / kClockTick, children.user / kClockTick,
                                children.system / kClockTick});
  return Outcome::answer(call.host().clocks.uptime(call.now()) / kClockTick);
}

Outcome getrusage(Call&, CpuUsage& cpu_usage) {
  return afterwards([&cpu_usage](Call& call, long) {
    const int who = call.integer(0);
    const CpuTimes times = who == RUSAGE_CHILDREN ? call.process().children_cpu_time
                           : who == RUSAGE_SELF   ? cpu_usage.of(call.process())
                                                  : cpu_usage.of(call.thread());
    correct_usage(call, call.pointer<rusage>(1), times);
  });
}

}  // namespace vgrid::calls
