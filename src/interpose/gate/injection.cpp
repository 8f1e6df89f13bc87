#include "interpose/gate/injection.h"

#include <elf.h>
#include <poll.h>
#include <sys/ptrace.h>

#include <cstring>

namespace vgrid {

std::optional<long> inject_call(const Tracee& thread, const Door& door, Vigil& vigil, int number,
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
    const Vigil::Signs signs = vigil.wait(&door, Vigil::Clock::now() + 100ms);
    if (const auto arrival = signs.call ? door.receive() : std::nullopt) door.pass(arrival->ticket);
    if (signs.deadline && thread.status().is_dead()) return std::nullopt;
    if (signs.deadline && !signs.call && is_asleep_in_kernel(thread.tid()) && !poll_now(door.fd(), POLLIN))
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

GuestPtr<char> prepare_new_program(const Tracee& thread, RandomStream& random) {
  const GuestMemory memory = thread.memory();
  GuestPtr<std::uint64_t> cursor = Registers(thread).stack();
  // The stack holds argc, the arguments, a null, the environment, a null, and the auxiliary vector.
  cursor = cursor + memory.read(cursor) + 2;
  while (memory.read(cursor) != 0) cursor = cursor + 1;
  std::array<Elf64_auxv_t, 64> entries{};
  const GuestPtr<Elf64_auxv_t> vector{(cursor + 1).address};
  memory.read_some({vector.address}, {reinterpret_cast<char*>(entries.data()), sizeof entries});
  GuestPtr<char> path;
  for (std::size_t i = 0; i < entries.size() && entries[i].a_type != AT_NULL; ++i) {
    if (entries[i].a_type == AT_EXECFN) path = {entries[i].a_un.a_val};
    if (entries[i].a_type == AT_SYSINFO_EHDR) memory.write(vector + i, {AT_IGNORE, {0}});
    if (entries[i].a_type == AT_RANDOM) {
      memory.write(GuestPtr<std::array<std::uint64_t, 2>>{entries[i].a_un.a_val},
                   {random.next(), random.next()});
    }
  }
  return path;
}

}  // namespace vgrid
