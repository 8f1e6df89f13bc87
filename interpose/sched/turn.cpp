#include "interpose/sched/turn.h"

#include <asm/prctl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/personality.h>
#include <sys/syscall.h>

#include <algorithm>

#include "interpose/trace/injection.h"
#include "interpose/trace/syscall_name.h"

namespace vgrid {
namespace {

/// Real time without progress after which a thread is looked at to see whether it sleeps.
constexpr Duration kPatience = 20ms;

bool returns_once(int call) {
  return call != SYS_execve && call != SYS_execveat && call != SYS_exit && call != SYS_exit_group &&
         call != SYS_clone;
}

}  // namespace

Turn::Turn(TurnParts& parts, Thread& thread, Outcome& outcome, const Terms& terms)
    : parts_(parts),
      host_(parts.host),
      core_(parts.core),
      thread_(thread),
      process_(*thread.process),
      released_by_(outcome),
      continuation_(std::move(outcome.continuation)),
      cannot_block_(outcome.cannot_block),
      exits_alone_(outcome.kind == Outcome::Kind::exit_thread),
      accounting_(host_.accounting_for(thread)),
      terms_(terms),
      asked_(terms.stops_at_once     ? Asked::emulation
             : terms.maps_pages_from ? Asked::map_pages
                                     : Asked::no),
      expected_call_(std::exchange(thread.busy_wait.next_call, std::nullopt)),
      facts_{.overhead = terms.overhead, .calls = terms.calls} {
  const Duration ran_ahead = std::exchange(thread.ran_ahead, {});
  process_.real_cpu_seen -= ran_ahead;
  start_slice(started_ - std::min(ran_ahead, terms.slice));
  give_up_cycle_counter();
  if (host_.worker.settings.must_repeat()) give_up_cpuid();
  if (is_recorded()) begin_record();
  // The thread may run as soon as it is released, so the fast path must be ready before.
  open_fast_path();
}

// The slice is CPU time of the guest, but the worker's timer counts real time, in which the worker runs too.
// Without a margin for that, the timer would always ring once too early.
void Turn::start_slice(RealClock::time_point now) {
  const bool trusts_alarm = terms_.has_alarm && thread_.alarms_doubted == 0;
  deadline_ = now + terms_.slice + (trusts_alarm ? kPatience : 2 * core_.overheads.call);
}

// The vDSO works out the time from the thread's CPU clock, less the overhead of being held. That overhead
// depends on how the turn will end, so we take the likelier way, at a call.
void Turn::open_fast_path() {
  if (!parts_.fast_path) return;
  if (is_fixed()) {
    const bool has_read_clock = terms_.was_at_call_entry && released_by_.kind == Outcome::Kind::answer &&
                                is_natively_in_vdso(thread_.call()->number());
    // The waits of parked threads are checked between turns.
    parts_.fast_path->open_fixed(thread_,
                                 has_read_clock && asked_ == Asked::no && parts_.busy_waits.parked.empty());
  } else {
    const Duration overhead = terms_.was_at_call_entry ? core_.overheads.call : core_.overheads.stop_to_call;
    parts_.fast_path->open(thread_, process_.real_cpu_seen + overhead + terms_.overhead - terms_.calls);
  }
  if (asked_ == Asked::no) parts_.fast_path->open_ring(thread_, released_by_, parts_.log_call != nullptr);
}

void Turn::close_fast_path() {
  if (!parts_.fast_path) return;
  facts_.overhead += parts_.fast_path->close(thread_);
  if (parts_.log_call) parts_.fast_path->ring().show_calls(thread_, parts_.log_call);
  fast::RingUse use = parts_.fast_path->ring().close(thread_);
  facts_.overhead += use.overhead;
  if (!use.has_calls) return;
  facts_.calls += use.charged;
  result_.effects = std::move(use.effects);
  busywait::BusyWaits::note_work(thread_);
  thread_.busy_wait.is_after_timeout = false;
}

bool Turn::prolong_for_fast_call() {
  if (!parts_.fast_path || !parts_.fast_path->is_in_call(thread_)) return false;
  deadline_ = RealClock::now() + kSliceAfterSpin + 2 * core_.overheads.call;
  return true;
}

void Turn::add_overhead(Duration overhead) {
  facts_.overhead += overhead;
  if (parts_.fast_path) parts_.fast_path->discount(overhead);
}

void Turn::note_rings(int count) {
  add_overhead(count * std::max(core_.overheads.slice_end - core_.overheads.stop, 0ns));
}

void Turn::end_call(const Outcome& outcome) {
  Call& call = *thread_.call();
  if (parts_.log_call) parts_.log_call(call, outcome);
  call.return_files();
}

// A few calls give up when they find a stop pending, and are then made again without one.
void Turn::log_kernels_result() {
  const auto call = std::move(shown_call_);
  Registers registers(thread_.tracee);
  if (was_interrupted(registers.result())) {
    registers.set_result(inject_call(thread_.tracee, parts_.listener, core_.tracee_waiter, call->number(),
                                     call->request().arguments)
                             .value_or(registers.result()));
    registers.store();
  }
  parts_.log_call(*call, Outcome::answer(registers.result()));
}

void Turn::release() {
  using Kind = Outcome::Kind;
  const Outcome& outcome = released_by_;
  HoldPoint& held = thread_.held;
  const bool tries = outcome.kind == Kind::nonblocking_try;
  const bool is_interrupted = outcome.kind == Kind::interrupt;
  if (held.call() && !tries) held.call()->mask.reset();
  // The kernel may have flagged another thread for a signal. A stop leads this one through its delivery.
  const bool must_stop =
      held.at_entry() && (tries || is_interrupted || parts_.signals.must_take_signal(thread_));
  const bool shows_result = parts_.log_call && held.at_entry() && outcome.kind == Kind::pass && !must_stop &&
                            returns_once(held.call()->number());
  thread_.signals_passed_over = 0;
  rewound_ = held.at_exit() && outcome.is_restart();
  if (held.call()) tries || rewound_ || shows_result ? held.call()->return_files() : end_call(outcome);

  const bool is_at_entry = held.at_entry();
  const auto notification = is_at_entry ? held.at_entry()->notification : SeccompListener::NotificationId();
  if (held.at_exit() || held.at_counter()) {
    Registers registers(thread_.tracee);
    if (held.at_exit()) registers.set_result(outcome.value);
    if (held.at_counter())
      registers.complete_rdtsc(held.at_counter()->instruction, Clocks::cycles(host_.now()));
    registers.store();
  }
  if (auto call = held.leave(); tries) {
    held.move_to(HoldPoint::InTry{std::move(call)});
  } else if (is_interrupted) {
    held.interrupted_call = std::move(call);
  } else if (shows_result) {
    shown_call_ = std::move(call);
  }

  if (must_stop || shows_result) thread_.tracee.interrupt();
  if (!is_at_entry) {
    thread_.tracee.resume();
  } else if (outcome.kind == Kind::answer || is_interrupted) {
    parts_.listener.answer(notification, outcome.value);
  } else {
    parts_.listener.pass(notification);
  }
}

Turn::Result Turn::run() {
  release();
  ++core_.turns;
  for (Ending ending;;) {
    // Once the thread has been told to stop, a call that is received would hold it with the stop still due.
    const bool listening = asked_ == Asked::no && !continuation_ && !shown_call_;
    const TraceeWaiter::Ready ready =
        core_.tracee_waiter.wait(listening ? &parts_.listener : nullptr, deadline_, started_);
    if (ready.early_rings > 0) note_rings(ready.early_rings);
    if (const auto arrival = ready.call ? parts_.listener.receive() : std::nullopt)
      ending = on_call(*arrival);
    if (!ending && (ready.stop || ready.deadline)) ending = on_stops();
    if (!ending && ready.deadline) ending = on_deadline();
    if (ending) {
      close_fast_path();
      result_.end = *ending;
      result_.charge = charge(*ending);
      if (is_recorded()) end_record();
      return std::move(result_);
    }
  }
}

Charge Turn::charge(End end) {
  if (end == End::gone) return {};
  const Duration real = used();
  process_.real_cpu_seen += real;
  core_.guests_cpu_time += real;
  if (!thread_.held.at_entry() && !thread_.held.at_counter())
    thread_.real_since_call += real - used_at_last_slice_;
  if (thread_.busy_wait.ran_before_breakpoint) {
    thread_.busy_wait.ran_before_breakpoint = thread_.real_since_call - facts_.overhead;
    thread_.real_since_call = thread_.next_spin_check = {};
  }
  if (!process_.charged || end == End::must_wait) return {};

  // The overheads were measured on turns that begin and end in the same way, both at a call or both in a
  // ptrace stop. A turn that mixes the two needs a correction.
  const Overheads& overheads = core_.overheads;
  if (thread_.held.at_entry() && !terms_.was_at_call_entry)
    facts_.overhead += overheads.stop_to_call - overheads.call;
  if (!thread_.held.at_entry() && terms_.was_at_call_entry)
    facts_.overhead += overheads.call - overheads.stop_to_call;
  facts_.cpu_time =
      real - (facts_.is_empty ? 0s : core_.noise.tick_correction(started_, ended_, real, facts_.overhead));
  if (core_.overhead_meter)
    facts_.disturbance = core_.noise.spread(core_.guests_cpu_time, host_.model.running() + 1);
  if (thread_.busy_wait.ran_before_breakpoint)
    facts_.threads_meeting = std::min(host_.model.running() + 1, host_.facts().cores);
  if (accounting_.is_measured() && host_.facts().cores > 1 && host_.model.running() > 0)
    facts_.uncached = uncached_share(process_);
  Charge charge = accounting_.charge(facts_);
  if (accounting_.is_measured()) charge.uncertain.spins = std::min(in_spin_, charge.time);
  return charge;
}

Turn::Ending Turn::on_call(const SeccompListener::Notification& arrival) {
  if (arrival.tid != thread_.tracee.tid()) {
    host_.worker.recorder.not_repeatable("a thread escaped tracing, and its calls were refused");
    parts_.listener.answer(arrival.id, -ENOSYS);
    return std::nullopt;
  }
  if (parts_.log_call &&
      arrival.request.return_address - fast::kSyscallPage < fast::kSharedMemory - fast::kSyscallPage) {
    parts_.fast_path->ring().show_calls(thread_, parts_.log_call);
    parts_.listener.answer(arrival.id, 0);
    return std::nullopt;
  }
  facts_.overhead += core_.overheads.call;
  facts_.is_empty = result_.was_empty = expected_call_ && expected_call_->number == arrival.request.number &&
                                        expected_call_->return_address == arrival.request.return_address;
  thread_.switched_by_force = false;
  thread_.real_since_call = thread_.next_spin_check = thread_.retry_pause = {};
  auto earlier = std::move(thread_.held.interrupted_call);
  const bool same = earlier && earlier->request() == arrival.request;
  auto call = same ? std::move(earlier) : std::make_unique<Call>(host_, thread_, arrival.request);
  thread_.held.move_to(HoldPoint::AtCallEntry{std::move(call), &parts_.listener, arrival.id});
  return same && rewound_ ? End::must_wait : End::held;
}

Turn::Ending Turn::on_stops() {
  if (const auto stop = thread_.tracee.poll()) return on_stop(*stop);
  if (process_.threads.size() == 1) return std::nullopt;
  // The kernel reports neither a leader's exit nor an exec while other threads are left.
  if (!exits_alone_) {
    parts_.lifecycle.collect_dead_siblings(thread_);
  } else if (thread_.is_leader() && thread_.tracee.status().is_dead()) {
    parts_.lifecycle.thread_exited(thread_);
    return End::gone;
  }
  return std::nullopt;
}

Turn::Ending Turn::on_deadline() {
  const Duration total = used();
  const bool progressed = total != std::exchange(used_at_last_check_, total);
  const Duration left = terms_.slice - (total - used_at_last_slice_);
  deadline_ = RealClock::now() + kPatience;
  if (!progressed && RealClock::now() - started_ > kPatience) parts_.lifecycle.check_init();
  if (asked_ != Asked::no || continuation_ || shown_call_) return std::nullopt;
  if (left <= terms_.slice / 4) {
    asked_ = Asked::slice_over;
  } else if (!progressed && is_asleep_in_kernel(thread_.tracee.tid()) &&
             !poll_now(parts_.listener.fd(), POLLIN)) {
    asked_ = Asked::asleep;
  } else {
    // A thread that has not run since the last look is behind other programs, or in the disk's queue.
    deadline_ = RealClock::now() + std::max<Duration>(left, progressed ? 20us : 200us);
    if (progressed) note_rings(1);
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
  add_overhead(core_.overheads.stop);
  expected_call_.reset();
  if (shown_call_ && (stop.kind == Kind::interrupted || stop.kind == Kind::signal)) log_kernels_result();
  if (shown_call_) parts_.log_call(*std::exchange(shown_call_, nullptr), released_by_);
  // The kernel drops a pending PTRACE_INTERRUPT at any ptrace stop, whatever its cause.
  const Asked asked = std::exchange(asked_, Asked::no);
  if (stop.kind == Kind::signal && must_finish_fast_call(stop.value)) return go_on();
  // What follows must come after the thread's calls on the fast path, and at the time of its last reading.
  if (stop.kind != Kind::interrupted && (is_fixed() || stop.kind != Kind::signal)) close_fast_path();
  switch (stop.kind) {
    case Kind::died:
      return on_death(stop.value);
    case Kind::vanished:
      if (thread_.is_leader()) return on_death(SIGKILL);
      parts_.lifecycle.replace_leader(thread_);
      return on_stop(thread_.tracee.wait());
    case Kind::signal:
      return on_signal(stop.value);
    case Kind::interrupted:
    case Kind::group_stop:
      asked_ = asked;
      return on_pause(stop.kind == Kind::group_stop);
    case Kind::forked:
    case Kind::vforked:
      result_.child = parts_.lifecycle.adopt_child(thread_, stop.kind == Kind::vforked);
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
    parts_.lifecycle.thread_exited(thread_);
  } else {
    parts_.lifecycle.reap_rest(thread_, wait_status);
  }
  return End::gone;
}

void Turn::on_exec() {
  // Until its first exec, a job's process runs vgrid's own code, whose time is not the job's.
  if (!process_.charged) facts_.overhead = used();
  parts_.lifecycle.executed(thread_);
  thread_.held.interrupted_call.reset();
  try {
    const auto replace_vdso = [this](GuestPtr<char> place) {
      return parts_.fast_path && process_.charged && process_.fast.vdso.install(process_.pid, place);
    };
    const NewProgram program = prepare_new_program(thread_.tracee, host_.random, replace_vdso);
    process_.has_random_addresses = program.has_random_addresses();
    parts_.process_accounting.executed(thread_, program);
    if (host_.log && !host_.log->agrees(stable_hash(process_.program_hash)))
      host_.log->report_difference(fmt::format("the program of `{}` has changed", process_.command));
  } catch (const CallError&) {
    host_.worker.recorder.warn("a 32-bit program was started; vgrid runs only 64-bit ones");
    return;
  }
  if (!host_.worker.settings.must_repeat() || !process_.charged) return;
  // exec turns the trap on cpuid off. A call can be injected only once the thread has left exec.
  thread_.tracee.interrupt();
  thread_.tracee.resume();
  if (thread_.tracee.wait().kind == Stop::Kind::died) return;
  inject_call(thread_.tracee, parts_.listener, core_.tracee_waiter, SYS_arch_prctl, {ARCH_SET_CPUID, 0});
  // All that such a program starts would be placed at random too.
  if (process_.has_random_addresses)
    inject_call(thread_.tracee, parts_.listener, core_.tracee_waiter, SYS_personality, {ADDR_NO_RANDOMIZE});
}

// Returns whether the thread has stopped in a call that was cut short. If it was a signal of the guest's that
// did so, the result must stand, as it decides between EINTR and a restart.
bool Turn::go_on_with_call(Registers& registers) const {
  if (!thread_.held.interrupted_call) return registers.repeat_interrupted_call();
  return registers.in_call() && was_interrupted(registers.result());
}

Turn::Ending Turn::on_pause(bool group_stop) {
  const Asked asked = std::exchange(asked_, Asked::no);
  if (group_stop) process_.stopping = true;
  if (continuation_) {
    if (const Ending ending = finish_try()) return ending;
  } else if (asked == Asked::map_pages) {
    unmeasured([this] { parts_.fast_path->map_pages(thread_, *terms_.maps_pages_from); });
    start_slice(RealClock::now());
  } else if (asked == Asked::emulation) {
    // A failed write may have raised SIGPIPE, which the thread must take first.
    if (!group_stop && Registers(thread_.tracee).result() != -EPIPE) {
      facts_.is_empty = facts_.is_continued = true;
      return End::held;
    }
    thread_.busy_wait.next = busywait::ThreadState::Next::run;
  } else if (asked != Asked::no) {
    Registers registers(thread_.tracee);
    if (go_on_with_call(registers)) {
      if (asked == Asked::asleep) {
        host_.worker.recorder.not_repeatable(fmt::format(
            "a guest blocked in {} where vgrid did not foresee it", call_name(registers.call_number())));
        return End::blocked;
      }
      start_slice(RealClock::now());
    } else if (!group_stop && asked == Asked::slice_over) {
      return finish_slice(core_.overheads.slice_end);
    }
  }
  return group_stop ? End::suspended : go_on();
}

Turn::Ending Turn::finish_try() {
  Registers registers(thread_.tracee);
  const long kernels = registers.result();
  long result = kernels;
  if (cannot_block_ && was_interrupted(result)) {
    const Request& request = thread_.call()->request();
    result =
        inject_call(thread_.tracee, parts_.listener, core_.tracee_waiter, request.number, request.arguments)
            .value_or(result);
  }
  const auto ask = [continuation = std::exchange(continuation_, nullptr), result](Call& call) {
    return continuation(call, result);
  };
  Outcome outcome = ask_handler(ask, *thread_.call());
  result_.wait = std::move(outcome.waiting);
  if (outcome.kind == Outcome::Kind::wait_at_exit) {
    thread_.held.move_to(HoldPoint::AtCallExit{thread_.held.leave(), ask});
    return End::must_wait_at_exit;
  }
  rewound_ = outcome.kind == Outcome::Kind::wait;
  if (rewound_) {
    registers.repeat_call();
  } else {
    registers.set_result(outcome.value);
    end_call(outcome);
  }
  if (registers.result() != kernels) registers.store();
  if (auto call = thread_.held.leave(); rewound_ || was_interrupted(outcome.value))
    thread_.held.interrupted_call = std::move(call);
  // The call may have sent a signal. Whoever it killed must be gone before this thread can look.
  parts_.signals.settle();
  if (thread_.state == Thread::State::gone) return End::gone;
  start_slice(RealClock::now());
  return std::nullopt;
}

}  // namespace vgrid
