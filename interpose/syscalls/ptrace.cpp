// ptrace, as far as a program needs it to stop its own threads and read their registers. It does so from a
// helper process that shares its memory, as leak checkers and crash reporters do.
//
// vgrid is already the tracer of every guest, so it stops the program with SIGSTOP and reads the registers
// itself.
#include <elf.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <algorithm>

#include "interpose/syscalls/handlers.h"
#include "interpose/task/host_context.h"
#include "interpose/task/process_table.h"
#include "interpose/task/signals.h"
#include "interpose/task/thread.h"

namespace vgrid::calls {
namespace {

Outcome attach(Call& call, Signals& signals, const Thread& target) {
  if (call.process().attached.contains(target.guest_tid)) return Outcome::fail(EPERM);
  const bool has_stopped = std::ranges::all_of(target.process->threads, [](const auto& thread) {
    return thread->state == Thread::State::suspended || thread->state == Thread::State::gone;
  });
  if (has_stopped) {
    call.process().attached[target.guest_tid] = false;
    return Outcome::answer(0);
  }
  if (!std::exchange(call.state<bool>(false), true)) signals.send(target.process, 0, SIGSTOP);
  return Outcome::wait({.also = Wait::Also::activity});
}

Outcome read_register_set(const Call& call, const Thread& target) {
  constexpr std::size_t kLargestSet = 1 << 16;
  const auto asked = call.read<GuestSpan>(3);
  std::string bytes(std::min(asked.size, kLargestSet), '\0');
  iovec buffer{bytes.data(), bytes.size()};
  if (::ptrace(PTRACE_GETREGSET, target.tracee.tid(), call.word(2), &buffer) < 0) return Outcome::fail(errno);
  call.memory().write_bytes(asked.start, std::string_view(bytes).substr(0, buffer.iov_len));
  call.memory().write(call.pointer<GuestSpan>(3), {asked.start, buffer.iov_len});
  return Outcome::answer(0);
}

Outcome refuse_tracing(const Call& call) {
  call.host().warn(call.process(), "ptrace is not supported; it fails as on a kernel without it");
  return Outcome::fail(ENOSYS);
}

}  // namespace

Outcome ptrace(Call& call, Signals& signals, ProcessTable& processes) {
  Process& tracer = call.process();
  const Thread* target = tracer.is_nested ? nullptr : processes.find_thread(call.integer(1));
  // Two processes have the same `sync_points` just if they share an address space.
  if (!target || target->process.get() == &tracer || target->process->sync_points != tracer.sync_points)
    return tracer.attached.empty() ? refuse_tracing(call) : Outcome::fail(ESRCH);
  if (call.integer(0) == PTRACE_ATTACH) return attach(call, signals, *target);
  if (!tracer.attached.contains(target->guest_tid)) return Outcome::fail(ESRCH);
  switch (call.integer(0)) {
    case PTRACE_GETREGS:
      call.memory().write(call.pointer<user_regs_struct>(3), Registers(target->tracee).raw());
      return Outcome::answer(0);
    case PTRACE_GETREGSET:
      return read_register_set(call, *target);
    case PTRACE_DETACH:
      tracer.attached.erase(target->guest_tid);
      if (tracer.attached.empty()) signals.send(target->process, 0, SIGCONT);
      return Outcome::answer(0);
    default:
      return refuse_tracing(call);
  }
}

std::optional<Outcome> wait_for_attached(Call& call) {
  const auto found = call.process().attached.find(call.integer(0));
  if (found == call.process().attached.end() || std::exchange(found->second, true)) return std::nullopt;
  call.memory().write_if_asked(call.pointer<int>(1), W_STOPCODE(SIGSTOP));
  return Outcome::answer(found->first);
}

// The helper process that attaches is made with CLONE_UNTRACED, and would escape vgrid. A non-blocking try
// makes no child, as the kernel puts clone off while a signal is pending. It is then repeated without the
// flag.
Outcome clone_untraced(Call&) {
  return Outcome::nonblocking_try([](Call& call, long result) {
    if (was_interrupted(result)) {
      Registers registers(call.thread().tracee);
      registers.set_first_argument(call.word(0) & ~std::uint64_t{CLONE_UNTRACED});
      registers.store();
    }
    return Outcome::answer(result);
  });
}

}  // namespace vgrid::calls
