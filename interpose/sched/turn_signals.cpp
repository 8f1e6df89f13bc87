// The part of a Turn that tells vgrid's own alarms, traps and breakpoints from the guest's signals.
#include <sys/syscall.h>

#include "interpose/sched/turn.h"
#include "interpose/trace/injection.h"
#include "interpose/trace/slice_alarm.h"

namespace vgrid {
namespace {

bool dumps_core(int signal) {
  return signal == SIGSEGV || signal == SIGABRT || signal == SIGBUS || signal == SIGILL || signal == SIGFPE;
}

}  // namespace

// Returns true if the thread has stopped for something of vgrid's in a call on the fast path, and is to go
// on.
bool Turn::must_finish_fast_call(int signal) {
  if (!parts_.fast_path) return false;
  if (signal == SIGSEGV || signal == SIGBUS) {
    if (!fast::FastPath::fail_copy(thread_)) return false;
    if (signal == SIGSEGV) restore_handler(signal);
    return true;
  }
  const siginfo_t info = thread_.tracee.signal_info();
  return (is_slice_alarm(info) || (signal == SIGTRAP && info.si_code == TRAP_HWBKPT)) &&
         prolong_for_fast_call();
}

Turn::Ending Turn::on_signal(int signal) {
  siginfo_t info = thread_.tracee.signal_info();
  if (is_slice_alarm(info)) {
    // The signal is sent a moment after the alarm rings, and the thread may have begun a call by then.
    if (Registers registers(thread_.tracee); !go_on_with_call(registers))
      return finish_slice(core_.overheads.alarm_ring);
    start_slice(RealClock::now());
    return go_on();
  }
  if (const auto sought = signal == SIGTRAP && sought_code_ ? on_sought_trap() : std::nullopt) return *sought;
  if (const Ending ending = signal == SIGTRAP ? on_trap(info) : std::nullopt) return ending;
  if (signal == SIGSEGV && info.si_code == SI_KERNEL) {
    Registers registers(thread_.tracee);
    if (const auto instruction = registers.trapped_instruction()) {
      add_overhead(core_.overheads.fault - core_.overheads.stop);
      restore_handler(SIGSEGV);
      if (*instruction != Instruction::cpuid) {
        if (!is_fixed() && fast::FastPath::take_over_counter(thread_, registers.raw().rip)) return go_on();
        if (!busywait::BusyWaits::follows(thread_))
          thread_.held.move_to(HoldPoint::AtCounterRead{*instruction});
        thread_.real_since_call = thread_.next_spin_check = {};
        return End::held;
      }
      registers.complete_cpuid();
      registers.store();
      return go_on();
    }
  }
  if (Signals::taken(host_, process_, info)) thread_.tracee.set_signal_info(info);
  if (parts_.fast_path) fast::FastPath::note_signal(thread_);
  thread_.busy_wait.idle_timeout.reset();
  if (dumps_core(signal) && parts_.note_crash) unmeasured([&] { parts_.note_crash(thread_, signal); });
  // The kernel tells the parent of a SIGCONT when the first thread runs again, which has now happened.
  if (signal == SIGCONT) parts_.lifecycle.tell_parent(process_);
  if (thread_.held.interrupted_call && (thread_.tracee.status().caught & signal_bit(signal))) {
    thread_.held.interrupted_call.reset();
  }
  return go_on(signal);
}

// Nothing if the trap is the program's own.
Turn::Ending Turn::on_trap(const siginfo_t& info) {
  busywait::ThreadState& state = thread_.busy_wait;
  const busywait::Breakpoints& breakpoints = process_.sync_points->breakpoints;
  const Overheads& overheads = core_.overheads;
  Registers registers(thread_.tracee);
  if (info.si_code == SI_KERNEL && breakpoints.is_patched(registers.raw().rip - 1)) {
    registers.undo_breakpoint();
    registers.store();
    add_overhead(overheads.breakpoint - overheads.stop);
  } else if (info.si_code == TRAP_HWBKPT) {
    result_.has_hit_watchpoint = state.debug_registers.watch_writes();
    add_overhead(overheads.watchpoint - overheads.stop);
  } else {
    return std::nullopt;
  }
  restore_handler(SIGTRAP);
  state.next = busywait::ThreadState::Next::emulate;
  state.ran_before_breakpoint = 0s;
  state.counting.reset();
  return End::held;
}

// If its signal is blocked or ignored when an instruction traps, the kernel unblocks it and resets its
// action.
void Turn::restore_handler(int signal) {
  const KernelSignalAction& action = process_.action_for(signal);
  if (action.handler == 0) return;
  const ThreadStatus status = thread_.tracee.status();
  if ((status.caught | status.ignored) & signal_bit(signal)) return;
  const GuestPtr<KernelSignalAction> copy{Registers(thread_.tracee).stack().address - kRedZone -
                                          sizeof action};
  try {
    thread_.tracee.memory().write(copy, action);
  } catch (const CallError&) {
    return;
  }
  inject_call(thread_.tracee, parts_.listener, core_.tracee_waiter, SYS_rt_sigaction,
              {static_cast<unsigned>(signal), copy.address, 0, sizeof(SignalSet)});
  if (action.handler != 1) thread_.tracee.block_signals(status.blocked | signal_bit(signal));
}

}  // namespace vgrid
