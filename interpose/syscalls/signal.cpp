// Sending signals and waiting for them.
#include <sys/syscall.h>

#include "interpose/syscalls/handlers.h"
#include "interpose/task/blocking.h"
#include "interpose/task/host_context.h"
#include "interpose/task/process_table.h"
#include "interpose/task/signals.h"
#include "interpose/task/thread.h"

namespace vgrid::calls {

Outcome send_signal(Call& call, Signals& signals, ProcessTable& processes) {
  const bool names_thread = call.number() == SYS_tgkill || call.number() == SYS_rt_tgsigqueueinfo;
  const int signal = call.integer(names_thread ? 2 : 1);
  const Thread* target = call.number() == SYS_pidfd_send_signal || call.process().is_nested
                             ? nullptr
                             : processes.find_thread(call.integer(0));
  if (target && call.host().worker.settings.keeps_ids && signal != SIGCONT) {
    const Credentials& sender = call.thread().credentials;
    const Ids& owner = target->credentials.user;
    const auto owns = [&](id_t id) { return id == owner.real || id == owner.saved; };
    if (!sender.privileged() && !owns(sender.user.real) && !owns(sender.user.effective))
      return Outcome::fail(EPERM);
  }
  if (signal == 0) return Outcome::pass();
  if (target) {
    signals.mark_pending(target->process);
  } else {
    signals.mark_all_pending();
  }
  // A non-blocking try stops the sender when the call returns. It goes on only once the signal's targets have
  // been woken or reaped.
  return keep_trying({});
}

Outcome await_signal(Call& call) {
  if (call.number() == SYS_rt_sigsuspend) {
    if (!call.word(0)) return Outcome::fail(EFAULT);
    read_mask(call, call.pointer<SignalSet>(0), call.word(1));
    // A signal that the thread raised by a fault or a broken pipe is one that vgrid has not noted.
    call.thread().maybe_signalled = true;
  }
  // Only the kernel can run a handler under the call's mask.
  return call.signalled() ? keep_trying({}) : Outcome::wait({});
}

Outcome sigtimedwait(Call& call) {
  if (call.word(3) != sizeof(SignalSet)) return Outcome::fail(EINVAL);
  call.end_after(read_timeout(call, 2));
  const auto wanted = call.read<SignalSet>(0);
  const ThreadStatus status = call.thread().tracee.status();
  // While it waits, the thread counts as not blocking these signals, so that one for the process can go to
  // it.
  call.mask = status.blocked & ~wanted;
  if (status.all_pending() & wanted & ~(signal_bit(SIGKILL) | signal_bit(SIGSTOP))) {
    return afterwards([](Call& done, long signal) {
      const auto out = done.pointer<siginfo_t>(1);
      siginfo_t info = out ? done.memory().read(out) : siginfo_t{.si_signo = static_cast<int>(signal)};
      if (Signals::taken(done.host(), done.process(), info)) done.memory().write_if_asked(out, info);
    });
  }
  return call.expired() ? Outcome::fail(EAGAIN) : call.block({}, Restart::never);
}

Outcome signalfd(Call& call) {
  call.process().has_signalfd = true;
  return Outcome::pass();
}

Outcome sigaction(Call& call) {
  if (call.word(1)) call.process().action_for(call.integer(0)) = call.read<KernelSignalAction>(1);
  return Outcome::pass();
}

}  // namespace vgrid::calls
