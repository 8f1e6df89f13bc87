// Questions about the host's cores, memory and randomness.
#include <sched.h>
#include <sys/random.h>
#include <sys/sysinfo.h>

#include <algorithm>

#include "interpose/calls/data_calls.h"
#include "interpose/calls/handlers.h"
#include "interpose/guest_host.h"

namespace vgrid::calls {
namespace {

Thread& subject(const Call& call) {
  Thread* thread = call.integer(0) == 0 ? &call.thread() : call.host().processes.find_thread(call.integer(0));
  if (!thread) throw CallError{ESRCH};
  return *thread;
}

std::vector<bool> allowed_cores(const Call& call, const Thread& thread) {
  return thread.affinity.empty() ? std::vector<bool>(call.host().facts().cores, true) : thread.affinity;
}

}  // namespace

Outcome sched_getaffinity(Call& call) {
  const std::vector<bool> cores = allowed_cores(call, subject(call));
  std::vector<std::uint64_t> words((cores.size() + 63) / 64);
  const std::size_t room = static_cast<unsigned>(call.integer(1));
  if (room < 8 * words.size() || room % 8 != 0) return Outcome::fail(EINVAL);
  for (std::size_t core = 0; core < cores.size(); ++core)
    words[core / 64] |= std::uint64_t{cores[core]} << core % 64;
  call.memory().write_all(call.pointer<std::uint64_t>(2), words);
  return Outcome::answer(8 * std::ssize(words));
}

// The real thread stays on its worker's core.
Outcome sched_setaffinity(Call& call) {
  std::vector<bool> cores(call.host().facts().cores);
  const auto bytes = call.memory().read(
      call.pointer<std::uint8_t>(2),
      std::min<std::size_t>(static_cast<unsigned>(call.integer(1)), (cores.size() + 7) / 8));
  for (std::size_t core = 0; core < std::min(cores.size(), 8 * bytes.size()); ++core)
    cores[core] = bytes[core / 8] >> core % 8 & 1;
  Thread& thread = subject(call);
  if (std::count(cores.begin(), cores.end(), true) == 0) return Outcome::fail(EINVAL);
  thread.affinity = std::move(cores);
  return Outcome::answer(0);
}

// Guests really run as SCHED_BATCH, so that none takes the core from the worker on waking.
Outcome sched_getscheduler(Call& call) {
  subject(call);
  return Outcome::answer(SCHED_OTHER);
}

Outcome getcpu(Call& call) {
  const std::vector<bool> cores = allowed_cores(call, call.thread());
  unsigned core = call.thread().guest_tid % cores.size();
  while (!cores[core]) core = (core + 1) % cores.size();
  call.memory().write_if_asked(call.pointer<unsigned>(0), core);
  call.memory().write_if_asked(call.pointer<unsigned>(1), 0);
  return Outcome::answer(0);
}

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
