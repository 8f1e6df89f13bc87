// Questions about the host's load, memory and randomness.
#include <sys/random.h>
#include <sys/sysinfo.h>

#include <algorithm>

#include "interpose/syscalls/data_calls.h"
#include "interpose/syscalls/handlers.h"
#include "interpose/task/host_context.h"
#include "interpose/task/memory_limit.h"
#include "interpose/task/process_table.h"

namespace vgrid::calls {

Outcome sysinfo(Call& call, ProcessTable& processes, MemoryLimit& memory) {
  HostContext& host = call.host();
  struct sysinfo about {};
  about.uptime = std::chrono::ceil<std::chrono::seconds>(call.host().clocks.uptime(call.now())).count();
  std::ranges::transform(host.model.usage().load_averages, about.loads,
                         [](double load) { return static_cast<unsigned long>(load * (1 << SI_LOAD_SHIFT)); });
  about.totalram = memory.total().count;
  about.freeram = about.totalram - memory.reported_use().count;
  about.procs = processes.thread_count();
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
