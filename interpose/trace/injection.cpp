#include "interpose/trace/injection.h"

#include <elf.h>
#include <poll.h>
#include <sys/ptrace.h>

#include <cstring>

namespace vgrid {

std::optional<long> inject_call(const Tracee& thread, const SeccompListener& listener,
                                TraceeWaiter& tracee_waiter, int number,
                                const std::array<std::uint64_t, 6>& arguments) {
  const Registers saved(thread);
  const SignalSet blocked = thread.blocked_signals();
  // No other guest thread runs, so the code can be borrowed. An aligned word lies within one page.
  const std::uint64_t site = saved.raw().rip & ~7ULL;
  void* code = nullptr;
  thread.request(PTRACE_PEEKTEXT, site, &code);
  void* patched = code;
  std::memcpy(&patched, kCallAndTrap.data(), kCallAndTrap.size());
  thread.request(PTRACE_POKETEXT, site, patched);
  Registers calling = saved;
  calling.prepare_call({site}, number, arguments);
  calling.store();
  // Left blocked, the closing SIGTRAP would reset the guest's handler for it.
  thread.block_signals(~signal_bit(SIGTRAP));
  thread.resume();

  for (bool done = false; !done;) {
    const TraceeWaiter::Ready ready = tracee_waiter.wait(&listener, RealClock::now() + 100ms);
    if (const auto arrival = ready.call ? listener.receive() : std::nullopt) listener.pass(arrival->id);
    if (ready.deadline && thread.status().is_dead()) return std::nullopt;
    if (ready.deadline && !ready.call && is_asleep_in_kernel(thread.tid()) &&
        !poll_now(listener.fd(), POLLIN))
      thread.interrupt();
    const auto stop = thread.poll();
    if (!stop) continue;
    if (stop->kind == Stop::Kind::died || stop->kind == Stop::Kind::vanished) return std::nullopt;
    done = stop->kind == Stop::Kind::signal ? stop->value == SIGTRAP : Registers(thread).in_call();
    if (!done) thread.resume();
  }
  const long result = Registers(thread).result();
  thread.request(PTRACE_POKETEXT, site, code);
  thread.block_signals(blocked);
  saved.store();
  return result;
}

NewProgram prepare_new_program(const Tracee& thread, RandomStream& random,
                               const std::function<bool(GuestPtr<char>)>& replace_vdso) {
  const GuestMemory memory = thread.memory();
  const GuestPtr<std::uint64_t> stack = Registers(thread).stack();
  std::vector<std::uint64_t> words;
  const auto word = [&](std::size_t place) {
    while (place >= words.size()) {
      std::array<std::uint64_t, 128> more;
      const std::size_t size = memory.read_some({(stack + words.size()).address},
                                                {reinterpret_cast<char*>(more.data()), sizeof more});
      if (size < sizeof more[0]) throw CallError{EFAULT};
      words.insert(words.end(), more.begin(), more.begin() + static_cast<long>(size / sizeof more[0]));
    }
    return words[place];
  };
  // The stack holds argc, the arguments, a null, the environment, a null, and the auxiliary vector. Their
  // texts follow in the same order, and then the path. A 32-bit program's count runs into its first argument.
  if (word(0) > INT32_MAX) throw CallError{ENOEXEC};
  const std::size_t environment = word(0) + 2;
  std::size_t place = environment;
  while (word(place++) != 0) {
  }
  NewProgram program;
  for (; word(place) != AT_NULL; place += 2) {
    if (word(place) == AT_EXECFN) program.path = {word(place + 1)};
    if (word(place) == AT_SYSINFO_EHDR && !replace_vdso({word(place + 1)}))
      memory.write(GuestPtr<Elf64_auxv_t>{(stack + place).address}, {AT_IGNORE, {0}});
    if (word(place) == AT_RANDOM)
      memory.write(GuestPtr<std::array<std::uint64_t, 2>>{word(place + 1)}, {random.next(), random.next()});
  }
  program.arguments = {{word(1)}, (word(environment) ? word(environment) : program.path.address) - word(1)};
  return program;
}

}  // namespace vgrid
