#include "interpose/task/signals.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "interpose/task/cpu_usage.h"

namespace vgrid {
namespace {

SignalSet blocked_now(const Thread& thread, const ThreadStatus& status) {
  return thread.call() && thread.call()->mask ? *thread.call()->mask : status.blocked;
}

// Linux gives a signal for the process to its first thread that does not block it.
SignalSet for_this_thread(Thread& thread, const ThreadStatus& status, bool takes_any) {
  if (status.all_pending() == 0) thread.maybe_signalled = false;
  const SignalSet open = ~blocked_now(thread, status);
  thread.signals_passed_over = status.all_pending() & ~open;
  SignalSet shared = status.shared_pending & open;
  for (const auto& earlier : thread.process->threads) {
    if (shared == 0 || earlier.get() == &thread || takes_any) break;
    if (earlier->state == Thread::State::gone || earlier->state == Thread::State::vforking) continue;
    shared &= blocked_now(*earlier, earlier->tracee.status());
  }
  return shared | (status.pending & open);
}

}  // namespace

bool Signals::taken(HostContext& host, Process& process, siginfo_t& info) {
  // The signal may end the process, and its clocks with it.
  CpuUsage::sample(host, process);
  process.async_signals_seen &= ~signal_bit(info.si_signo);
  if (const auto timer = process.timers.signal_taken(info)) {
    info.si_overrun = process.timers.by_id.at(*timer).overrun;
    // An itimer's signal comes from the kernel itself, a sender that no other process may claim to be.
    if (*timer < 0) info = {.si_signo = info.si_signo, .si_code = SI_KERNEL};
    return true;
  }
  if (info.si_signo != SIGCHLD || info.si_code <= 0) return false;
  info.si_utime = info.si_stime = 0;
  return true;
}

bool Signals::would_interrupt(Thread& thread) {
  if (thread.process->stopping) return true;
  if (!thread.maybe_signalled) return false;
  const ThreadStatus status = thread.tracee.status();
  // A thread in a ptrace stop takes whatever it can on its way out.
  return (for_this_thread(thread, status, !thread.held.at_entry()) & ~status.without_effect()) != 0;
}

// The end of a slice leads a thread through signal delivery, at a point that differs from run to run. So
// in a run that must repeat, the thread takes a signal for its process now, even one that Linux would give to
// another thread.
bool Signals::must_take_signal(Thread& thread) const {
  const bool takes_any = host_.worker.settings.must_repeat();
  return thread.maybe_signalled && for_this_thread(thread, thread.tracee.status(), takes_any) != 0;
}

void Signals::mark_pending(const std::shared_ptr<Process>& process) {
  marked_[process->guest_pid] = process;
  for (const auto& thread : process->threads) thread->maybe_signalled = true;
}

void Signals::mark_all_pending() {
  for (const auto& [pid, process] : processes_.all()) mark_pending(process);
}

void Signals::send(const std::shared_ptr<Process>& process, pid_t thread, int signal, const siginfo_t* info) {
  host_.worker.kernel.send_signal(process->pid, thread, signal, info);
  mark_pending(process);
}

// A signal that stays pending, as an ignored one does while its thread waits, must not wake it again and
// again.
void Signals::check_async() {
  std::erase_if(always_, [](const auto& entry) { return entry.second.expired(); });
  for (const auto& [pid, weak] : always_) {
    const auto process = weak.lock();
    SignalSet pending = 0;
    for (const auto& thread : process->threads) pending |= thread->tracee.status().all_pending();
    if (pending & ~std::exchange(process->async_signals_seen, pending)) inspect(process);
  }
}

void Signals::settle() {
  check_async();
  // Reaping a process marks its parent, which gets SIGCHLD.
  while (!marked_.empty()) {
    const auto batch = std::exchange(marked_, {});
    std::vector<std::shared_ptr<Process>> killed;
    for (const auto& [pid, weak] : batch) {
      const auto process = weak.lock();
      if (!process || process->threads.empty()) continue;
      if (process->is_dying()) {
        killed.push_back(process);
      } else {
        inspect(process);
      }
    }
    reap_(killed);
  }
}

void Signals::inspect(const std::shared_ptr<Process>& process) {
  std::vector<std::pair<Thread*, SignalSet>> live;
  bool continued = false;
  for (const auto& thread : process->threads) {
    if (thread->state == Thread::State::gone) continue;
    const SignalSet pending = thread->tracee.status().all_pending();
    live.emplace_back(thread.get(), pending);
    // A stop signal clears any earlier SIGCONT, so one that is pending came after it.
    continued = continued || (process->stopping && (pending & signal_bit(SIGCONT)));
  }
  if (continued) process->stopping = false;
  for (const auto& [thread, pending] : live) {
    thread->maybe_signalled = pending != 0;
    thread->signals_passed_over &= pending;
    if (thread->state == Thread::State::suspended) {
      if (continued) host_.scheduler().start(*thread, host_.now());
    } else if (host_.log && pending != 0 && thread->state == Thread::State::computing && thread->work) {
      const ThreadStatus status = thread->tracee.status();
      if (const SignalSet felt = pending & ~status.blocked & ~status.without_effect())
        host_.scheduler().signal_in_turn(*thread, (felt & status.fatal()) != 0);
    } else if (pending != thread->signals_passed_over || process->stopping ||
               thread->state == Thread::State::spinning) {
      host_.scheduler().wake(*thread);
    }
  }
}

}  // namespace vgrid
