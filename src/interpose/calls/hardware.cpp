// Questions about the host's load, memory and randomness.
#include <sys/random.h>
#include <sys/sysinfo.h>

#include <algorithm>

#include "interpose/calls/data_calls.h"
#include "interpose/calls/handlers.h"
#include "interpose/guest_host.h"

namespace vgrid::calls {

Outcome sysinfo(Call& call) {
  GuestHost& host = call.host();
  struct sysinfo about {};
  about.uptime = std::chrono::ceil<std::chrono::seconds>(call.host().clocks.uptime(call.now())).count();
  std::ranges::transform(host.model.usage().load_averages, about.loads,
                         [](double load) { return static_cast<unsigned long>(load * (1 << SI_LOAD_SHIFT)); });
  about.totalram = host.memory.total().count;
  about.freeram = about.totalram - host.memory.reported_use().count;
  about.procs = host.processes.thread_count();
  about.mem_unit = 1;
  call.memory().write(call.pointer<struct sysinfo>(0), about);
  return Outcome::answer(0);
}

Outcome getrandom(Call& call) {
  if (call.integer(2) & ~(GRND_NONBLOCK | GRND_RANDOM | GRND_INSECURE)) return Outcome::fail(EINVAL);
  return fill(call, Transfer::of_buffer(call.pointer<char>(0), call.word(1)),
              [&](auto bytes) { call.host().random.fill(bytes); });
}

}  // namespace vgrid::calls
