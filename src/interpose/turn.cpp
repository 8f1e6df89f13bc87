#include "interpose/turn.h"

#include <asm/prctl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/syscall.h>

#include <algorithm>

#include "interpose/calls/table.h"
#include "interpose/gate/injection.h"
#include "interpose/gate/slice_alarm.h"
#include "interpose/guest_host.h"

namespace vgrid {
namespace {

/// What each turn costs under `cpu: fixed`.
constexpr Duration kFixedCost = 1us;
/// About a system call that does nothing. Time must move, or a loop that reads the clock would never end.
constexpr Duration kLeastCost = 100ns;
/// Real CPU time after which a thread is switched by force under `cpu: fixed`: if something on its own host
/// is due, and if anything at all is.
constexpr Duration kForcedSwitch = 5s;
constexpr Duration kForcedSwitchForOtherHosts = 60s;
/// Real time without progress after which a thread is looked at to see whether it sleeps.
constexpr Duration kPatience = 20ms;
/// A look for a spin is given a few hundredths of the time that the thread has computed for.
constexpr Duration kComputingPerRehearsedStep = 1us;
constexpr Duration kComputingPerStep = 1ms;
/// Under `cpu: measured`, computing beyond the first stretch counts this much less.
constexpr Duration kFirstStretch = 32ms;
constexpr int kThriftWhenMeasured = 16;

}  // namespace

Turn::Turn(GuestHost& host, Thread& thread, Outcome& released_by, const Terms& terms)
    : host_(host),
      thread_(thread),
      process_(*thread.process),
      sequel_(std::move(released_by.sequel)),
      cannot_block_(released_by.cannot_block),
      exits_alone_(released_by.kind == Outcome::Kind::exit_thread),
      fixed_(host.worker.settings.cpu == CpuMode::fixed && !thread.switched_by_force),
      terms_(terms),
      deadline_(RealClock::now() + terms_.slice),
      asked_(terms.rehearses       ? Asked::rehearsal
             : terms.warms_up_with ? Asked::warm_up
                                   : Asked::no) {
  give_up_cycle_counter();
  open_fast_path();
}

// How the turn will end is not known, so the clock is corrected for the likelier way.
void Turn::open_fast_path() {
  Worker& worker = host_.worker;
  if (!worker.fast_path) return;
  const Duration overhead = terms_.was_at_door ? worker.overheads.call : worker.overheads.slice_end;
  worker.fast_path->open(host_, thread_, process_.real_cpu_seen + overhead - terms_.extra_cost);
}

void Turn::close_fast_path() {
  Worker& worker = host_.worker;
  if (!worker.fast_path) return;
  if (auto write = worker.fast_path->take_write(process_)) {
    // By then the thread had come from the door, but not yet gone back to it.
    write->cpu_time -= process_.real_cpu_seen + overhead_of_stops_ + worker.overheads.call / 2;
    overhead_ += worker.overheads.fast_reading;
    result_.write = std::move(write);
  }
  overhead_ += worker.fast_path->close(thread_);
}

void Turn::add_overhead(Duration overhead) {
  overhead_ += overhead;
  overhead_of_stops_ += overhead;
  if (host_.worker.fast_path) host_.worker.fast_path->discount(overhead);
}

Duration Turn::used() const { return std::max(cpu_time_of(process_.pid) - process_.real_cpu_seen, 0ns); }

Turn::Result Turn::run() {
  ++host_.worker.turns;
  for (Ending ending;;) {
    // Once the thread has been told to stop, a call that is received would hold it with the stop still due.
    const bool listening = asked_ == Asked::no && !sequel_;
    const Vigil::Signs signs = host_.worker.vigil.wait(listening ? &host_.door : nullptr, deadline_);
    if (const auto arrival = signs.call ? host_.door.receive() : std::nullopt) ending = on_call(*arrival);
    if (!ending && (signs.stop || signs.deadline)) ending = on_stops();
    if (!ending && signs.deadline) ending = on_deadline();
    if (ending) {
      close_fast_path();
      result_.end = *ending;
      result_.cost = cost(*ending);
      return std::move(result_);
    }
  }
}

Duration Turn::cost(End end) {
  if (end == End::gone) return {};
  const Duration real = used();
  process_.real_cpu_seen += real;
  host_.worker.guests_cpu_time += real;

  if (!thread_.ticket && !thread_.trapped) thread_.real_since_call += real - used_at_last_slice_;
  if (!process_.charged || end == End::must_wait) return {};
  if (fixed_) return kFixedCost;
  // What a spinning thread ran past its slice, because the worker got the core back late, achieved nothing.
  return std::clamp(real - overhead_, kLeastCost, end == End::spinning ? terms_.slice : Duration::max());
}

Turn::Ending Turn::on_call(const Door::Arrival& arrival) {
  if (arrival.tid != thread_.tracee.tid()) {
    host_.worker.recorder.not_repeatable("a thread escaped tracing, and its calls were refused");
    host_.door.answer(arrival.ticket, -ENOSYS);
    return std::nullopt;
  }
  const Overheads& overheads = host_.worker.overheads;
  overhead_ += overheads.call - (is_natively_in_vdso(arrival.request.number) ? 0ns : overheads.native_call);
  thread_.ticket = arrival.ticket;
  thread_.switched_by_force = false;
  thread_.real_since_call = thread_.next_spin_check = thread_.retry_pause = {};
  auto earlier = std::move(thread_.interrupted_call);
  const bool same = earlier && earlier->request() == arrival.request;
  thread_.call = same ? std::move(earlier) : std::make_unique<Call>(host_, thread_, arrival.request);
  return same && rewound_ ? End::must_wait : End::held;
}

Turn::Ending Turn::on_stops() {
  if (const auto stop = thread_.tracee.poll()) return on_stop(*stop);
  if (process_.threads.size() == 1) return std::nullopt;
  // The kernel reports neither a leader's exit nor an exec while other threads are left.
  if (!exits_alone_) {
    host_.processes.collect_dead_siblings(thread_);
  } else if (thread_.is_leader() && thread_.tracee.status().is_dead()) {
    host_.processes.thread_exited(thread_);
    return End::gone;
  }
  return std::nullopt;
}

Turn::Ending Turn::on_deadline() {
  const Duration total = used();
  const bool progressed = total != std::exchange(used_at_last_check_, total);
  const Duration left = terms_.slice - (total - used_at_last_slice_);
  deadline_ = RealClock::now() + kPatience;
  if (asked_ != Asked::no || sequel_) return std::nullopt;
  if (left <= 0s) {
    asked_ = Asked::slice_over;
  } else if (!progressed && is_asleep_in_kernel(thread_.tracee.tid()) && !poll_now(host_.door.fd(), POLLIN)) {
    asked_ = Asked::asleep;
  } else {
    // A thread that has not run since the last look is behind other programs, or in the disk's queue.
    deadline_ = RealClock::now() + std::max<Duration>(left, progressed ? 20us : 200us);
    return std::nullopt;
  }
  thread_.tracee.interrupt();
  return std::nullopt;
}

Turn::Ending Turn::go_on(int signal) {
  thread_.tracee.resume(signal);
  return std::nullopt;
}

Turn::Ending Turn::on_stop(const Stop& stop) {
  using Kind = Stop::Kind;
  add_overhead(host_.worker.overheads.stop);
  // Any stop uses up a request for one.
  const Asked asked = std::exchange(asked_, Asked::no);
  switch (stop.kind) {
    case Kind::died:
      return on_death(stop.value);
    case Kind::vanished:
      if (thread_.is_leader()) return on_death(SIGKILL);
      host_.processes.replace_leader(thread_);
      return on_stop(thread_.tracee.wait());
    case Kind::signal:
      return on_signal(stop.value);
    case Kind::interrupted:
    case Kind::group_stop:
      asked_ = asked;
      return on_pause(stop.kind == Kind::group_stop);
    case Kind::forked:
    case Kind::vforked:
      result_.child = host_.processes.adopt_child(thread_, stop.kind == Kind::vforked);
      return result_.child && stop.kind == Kind::vforked ? End::vforked : End::held;
    case Kind::executed:
      on_exec();
      return End::held;
  }
  return std::nullopt;
}

Turn::Ending Turn::on_death(int wait_status) {
  const auto lives = [&](const auto& other) {
    return other.get() != &thread_ && other->state != Thread::State::gone;
  };
  if (exits_alone_ && std::ranges::any_of(process_.threads, lives)) {
    host_.processes.thread_exited(thread_);
  } else {
    host_.processes.reap_rest(thread_, wait_status);
  }
  return End::gone;
}

void Turn::on_exec() {
  // The launcher's own time, before its exec, is not the job's.
  if (!process_.charged) overhead_ = used();
  host_.processes.executed(thread_);
  thread_.interrupted_call.reset();
  try {
    const auto replace_vdso = [this](GuestPtr<char> place) {
      return host_.worker.fast_path && process_.charged && process_.fast.vdso.install(process_.pid, place);
    };
    host_.chronicle.executed(thread_, prepare_new_program(thread_.tracee, host_.random, replace_vdso));
  } catch (const CallError&) {
    host_.worker.recorder.warn("a 32-bit program was started; vgrid runs only 64-bit ones");
    return;
  }
  if (host_.worker.settings.cpu != CpuMode::fixed || !process_.charged) return;
  // exec turns the trap on cpuid off. A call can be injected only once the thread has left exec.
  thread_.tracee.interrupt();
  thread_.tracee.resume();
  if (thread_.tracee.wait().kind == Stop::Kind::died) return;
  inject_call(thread_.tracee, host_.door, host_.worker.vigil, SYS_arch_prctl, {ARCH_SET_CPUID, 0});
}

Turn::Ending Turn::on_signal(int signal) {
  siginfo_t info = thread_.tracee.signal_info();
  if (is_slice_alarm(info)) return finish_slice();
  if (signal == SIGSEGV && info.si_code == SI_KERNEL) {
    Registers registers(thread_.tracee);
    if (const auto instruction = registers.trapped_instruction()) {
      add_overhead(host_.worker.overheads.fault - host_.worker.overheads.stop);
      restore_segv_handler();
      if (*instruction != Instruction::cpuid) {
        thread_.trapped = instruction;
        thread_.real_since_call = thread_.next_spin_check = {};
        return End::held;
      }
      registers.complete_cpuid();
      registers.store();
      return go_on();
    }
  }
  if (Signals::taken(process_, info)) thread_.tracee.set_signal_info(info);
  // The first thread to run after SIGCONT has told the parent.
  if (signal == SIGCONT) host_.processes.tell_parent(process_);
  if (thread_.interrupted_call && (thread_.tracee.status().caught & signal_bit(signal))) {
    thread_.interrupted_call.reset();
  }
  return go_on(signal);
}

// If SIGSEGV is blocked or ignored when an instruction traps, the kernel unblocks it and resets its action.
void Turn::restore_segv_handler() {
  const KernelSignalAction& action = process_.segv_action;
  if (action.handler == 0) return;
  const ThreadStatus status = thread_.tracee.status();
  if ((status.caught | status.ignored) & signal_bit(SIGSEGV)) return;
  const GuestPtr<KernelSignalAction> copy{Registers(thread_.tracee).stack().address - kRedZone -
                                          sizeof action};
  try {
    thread_.tracee.memory().write(copy, action);
  } catch (const CallError&) {
    return;
  }
  inject_call(thread_.tracee, host_.door, host_.worker.vigil, SYS_rt_sigaction,
              {SIGSEGV, copy.address, 0, sizeof(SignalSet)});
  if (action.handler != 1) thread_.tracee.block_signals(status.blocked | signal_bit(SIGSEGV));
}

Turn::Ending Turn::on_pause(bool group_stop) {
  const Asked asked = std::exchange(asked_, Asked::no);
  if (group_stop) process_.stopping = true;
  if (sequel_) {
    if (const Ending ending = finish_attempt()) return ending;
  } else if (asked == Asked::warm_up) {
    const Duration before = used();
    fast::FastPath::warm_up(host_, thread_, *terms_.warms_up_with);
    overhead_ += used() - before;
    deadline_ = RealClock::now() + terms_.slice;
  } else if (asked == Asked::rehearsal && !group_stop) {
    // The rehearsal must take the way that leads to the door.
    close_fast_path();
    thread_.spin = thread_.idle_watch.prove(host_, thread_);
    if (thread_.spin) return End::spinning;
    deadline_ = RealClock::now() + terms_.slice;
  } else if (asked != Asked::no) {
    Registers registers(thread_.tracee);
    if (registers.in_call() && was_interrupted(registers.result())) {
      // The call was cut short by vgrid and not by a signal, so the guest must never see EINTR.
      registers.repeat_call();
      registers.store();
      if (asked == Asked::asleep) {
        host_.worker.recorder.not_repeatable(fmt::format(
            "a guest blocked in {} where vgrid did not foresee it", call_name(registers.call_number())));
        return End::blocked;
      }
      deadline_ = RealClock::now() + terms_.slice;
    } else if (!group_stop && asked == Asked::slice_over) {
      return finish_slice();
    }
  }
  return group_stop ? End::suspended : go_on();
}

Turn::Ending Turn::finish_attempt() {
  Registers registers(thread_.tracee);
  const long kernels = registers.result();
  long result = kernels;
  if (cannot_block_ && was_interrupted(result)) {
    const Request& request = thread_.call->request();
    result = inject_call(thread_.tracee, host_.door, host_.worker.vigil, request.number, request.arguments)
                 .value_or(result);
  }
  const auto ask = [sequel = std::exchange(sequel_, nullptr), result](Call& call) {
    return sequel(call, result);
  };
  Outcome outcome = ask_handler(ask, *thread_.call);
  result_.wait = std::move(outcome.waiting);
  if (outcome.kind == Outcome::Kind::hold) {
    thread_.holder = ask;
    return End::must_hold;
  }
  rewound_ = outcome.kind == Outcome::Kind::wait;
  if (rewound_) {
    registers.repeat_call();
  } else {
    registers.set_result(outcome.value);
    host_.trace(*thread_.call, outcome);
  }
  if (registers.result() != kernels) registers.store();
  if (!rewound_) thread_.call->return_files();
  if (rewound_ || was_interrupted(outcome.value)) thread_.interrupted_call = std::move(thread_.call);
  thread_.call.reset();
  // The call may have sent a signal. Whoever it killed must be gone before this thread can look.
  host_.signals.settle();
  if (thread_.state == Thread::State::gone) return End::gone;
  deadline_ = RealClock::now() + terms_.slice;
  return std::nullopt;
}

Turn::Ending Turn::finish_slice() {
  close_fast_path();
  const Duration total = used();
  const Duration ran = total - std::exchange(used_at_last_slice_, total);
  thread_.real_since_call += ran;
  overhead_ += host_.worker.overheads.slice_end - host_.worker.overheads.stop;
  // Memory must not wait for the end of a turn that may never end.
  if (host_.memory.victim_after(process_) == thread_.process) return End::held;
  const bool overran = !fixed_ && ran > 2 * terms_.slice && host_.scheduler.is_contested(thread_);
  const bool is_due = thread_.real_since_call >= thread_.next_spin_check;
  if (is_due) thread_.next_spin_check = 2 * thread_.real_since_call;
  if (is_due || overran) {
    SpinVerdict verdict = look_for_spin(is_due ? thread_.real_since_call : ran);
    if (verdict.stop) return on_stop(*verdict.stop);
    if (verdict.inputs) {
      thread_.spin = Idling{std::move(*verdict.inputs)};
      return End::spinning;
    }
  }
  if (!fixed_) return End::held;
  if (must_be_switched()) {
    host_.worker.recorder.not_repeatable(fmt::format(
        "a thread on {} computed for seconds without a call while others waited, and was switched by force",
        host_.facts().name));
    thread_.switched_by_force = true;
    thread_.real_since_call = {};
    return End::held;
  }
  // Computing is free, so the end of a slice must leave no trace.
  terms_.slice = std::min<Duration>(thread_.real_since_call, 100ms);
  used_at_last_slice_ = used();
  deadline_ = RealClock::now() + terms_.slice;
  return go_on();
}

bool Turn::must_be_switched() const {
  const Duration computed = thread_.real_since_call;
  if (computed < kForcedSwitch) return false;
  return host_.scheduler.is_contested(thread_) || process_.timers.least_slack(true) != Duration::max() ||
         (computed >= kForcedSwitchForOtherHosts &&
          (host_.worker.settings.has_peers || host_.worker.events.next_time() != kNever));
}

SpinVerdict Turn::look_for_spin(Duration computed) {
  if (!fixed_ && computed > kFirstStretch)
    computed = kFirstStretch + (computed - kFirstStretch) / kThriftWhenMeasured;
  const auto steps_for = [computed](Duration each, int least, int most) {
    return static_cast<int>(std::clamp<std::int64_t>(computed / each, least, most));
  };
  auto rehearsed = prove_silent_wait(host_, thread_, steps_for(kComputingPerRehearsedStep, 1000, 200'000));
  if (rehearsed && !fixed_) return {std::move(rehearsed->second)};
  // Stepping knows every instruction. It also leaves the thread at a point that is the same in every run.
  const int steps = rehearsed ? rehearsed->first : steps_for(kComputingPerStep, 0, 20'000);
  if (!rehearsed && steps < 8) return {};
  const Duration before = used();
  SpinVerdict verdict = prove_spin(thread_.tracee, steps);
  const Duration after = used();
  overhead_ += after - before;
  used_at_last_slice_ = after;
  return verdict;
}

}  // namespace vgrid
