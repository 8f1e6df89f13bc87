#include "interpose/host/held_registers.h"

#include <poll.h>

#include "interpose/task/host_context.h"

namespace vgrid {

// A thread that waits for the reply to a seccomp notification is in no ptrace stop. So it is sent back to
// make the same call again, and is stopped on the way. There it would also take a signal.
std::optional<user_regs_struct> held_registers(Thread& thread, const std::function<void()>& while_stopped) {
  constexpr int kPatienceInMilliseconds = 5000;
  const ThreadStatus status = thread.tracee.status();
  const HoldPoint::AtCallEntry* entry = thread.held.at_entry();
  if (thread.state == Thread::State::gone || status.is_dead()) return std::nullopt;
  if (entry) {
    if ((status.all_pending() & ~status.blocked) != 0 || thread.process->stopping) return std::nullopt;
    thread.tracee.interrupt();
    entry->listener->answer(entry->notification, Outcome::restart().value);
    if (!thread.tracee.await_stop()) return std::nullopt;
  }
  const user_regs_struct registers = Registers(thread.tracee).raw();
  if (while_stopped) while_stopped();
  if (!entry) return registers;
  thread.tracee.resume();
  const SeccompListener* listener = entry->listener;
  pollfd notified{listener->fd(), POLLIN, 0};
  const bool is_back =
      TEMP_FAILURE_RETRY(poll(&notified, 1, kPatienceInMilliseconds)) > 0 && (notified.revents & POLLIN);
  thread.process->real_cpu_seen = entry->call->host().worker.kernel.cpu_time(thread.process->pid);
  if (const auto arrival = is_back ? listener->receive() : std::nullopt)
    thread.held.move_to(HoldPoint::AtCallEntry{thread.held.leave(), listener, arrival->id});
  return registers;
}

}  // namespace vgrid
