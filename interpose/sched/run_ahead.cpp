#include "interpose/sched/run_ahead.h"

namespace vgrid {
namespace {

/// The worker hears of no message for this long.
constexpr Duration kLongestPiece = 2ms;
constexpr Duration kShortestPiece = 300us;

/// Leaves a thread that is stopped for a signal so that, without the signal, it will do the same again.
void put_off(Thread& thread, Kernel& kernel) {
  const siginfo_t info = thread.tracee.signal_info();
  Registers registers(thread.tracee);
  if (info.si_signo == SIGTRAP && registers.in_call()) {
    registers.undo_call();
  } else if (info.si_signo == SIGTRAP && info.si_code == SI_KERNEL) {
    registers.undo_breakpoint();
  } else if (info.si_code <= 0) {
    kernel.send_signal(thread.process->pid, thread.tracee.tid(), info.si_signo, nullptr);
  }
  registers.store();
}

}  // namespace

void RunAhead::offer(Thread& thread, const TurnResult& turn) {
  if (!host_.worker.settings.has_peers || host_.log || turn.end != TurnEnd::held ||
      !turn.has_used_its_slice || turn.may_spin_unseen || !host_.accounting().is_measured() ||
      !parts_.busy_waits.parked.empty())
    return;
  // A filter of the guest's own might not let a call be taken back.
  if (thread.process->has_own_filter || thread.held.at_counter() || Registers(thread.tracee).in_call())
    return;
  host_.worker.idle_work[thread.tracee.tid()] = [this, weak = thread.weak_from_this()] {
    const auto offered = weak.lock();
    return offered && offered->state == Thread::State::computing && advance(*offered);
  };
}

bool RunAhead::is_unobserved(const Thread& thread) const {
  const busywait::ThreadState& waiting = thread.busy_wait;
  return thread.work && !thread.maybe_signalled && !thread.process->stopping && !host_.facts().memory &&
         !thread.held.interrupted_call && waiting.next == busywait::ThreadState::Next::run &&
         thread.brief_slice == Duration::max() && parts_.busy_waits.parked.empty() &&
         !thread.process->sync_points->has_met_others() &&
         (host_.model.running() == 1 || (!thread.shares_memory() && !waiting.counting));
}

bool RunAhead::advance(Thread& thread) {
  if (!is_unobserved(thread)) return false;
  const Duration piece = std::min(parts_.slices.foreseen_slice(thread) - thread.ran_ahead, kLongestPiece);
  if (piece < kShortestPiece) return false;
  const bool may_go_on = run_for(thread, piece);
  Process& process = *thread.process;
  const Duration used = process.real_cpu_unseen(host_.worker.kernel);
  process.real_cpu_seen += used;
  thread.ran_ahead += std::max(used - parts_.core.overheads.slice_end, 0ns);
  return may_go_on;
}

bool RunAhead::run_for(Thread& thread, Duration time) {
  const Tracee& tracee = thread.tracee;
  thread.alarm.clear();
  const auto began = RealClock::now();
  tracee.resume_until_call();
  while (!tracee.has_stopped() && !parts_.core.tracee_waiter.wait(nullptr, began + time, began).deadline) {
  }
  if (!tracee.has_stopped()) tracee.interrupt();
  const std::optional<Stop> stop = tracee.await_stop();
  if (stop && stop->kind == Stop::Kind::interrupted) return true;
  if (stop && stop->kind == Stop::Kind::signal) put_off(thread, host_.worker.kernel);
  thread.may_stop_again = false;
  return false;
}

}  // namespace vgrid
