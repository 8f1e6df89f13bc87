#include "interpose/sched/scheduler.h"

#include <fmt/format.h>

#include <algorithm>

#include "interpose/sched/crowded_host.h"
#include "interpose/sched/guest_environment.h"

namespace vgrid {
namespace {

using State = Thread::State;
using Writes = busywait::ParkedThreads::Writes;

void add_cpu_time(Thread& thread, Duration time) {
  thread.cpu_time += time;
  thread.process->cpu_time += time;
  if (thread.process->tree) thread.process->account().cpu_time += time;
}

}  // namespace

// A thread's wait points into the other parts of the host, which are destroyed after the scheduler.
// NOLINTNEXTLINE(bugprone-exception-escape): assigning to a variant calls std::get, which cannot fail there.
Scheduler::~Scheduler() {
  for (const auto& [pid, process] : parts_.table.all()) {
    for (const auto& thread : process->threads) withdraw(*thread);
  }
  host_.descriptors.clear();
}

void Scheduler::start(Thread& thread, Instant time) {
  thread.state = State::computing;
  if (random_) random_->note_runnable(thread);
  thread.timer.set(time, [this, &thread] { take_effect(thread); });
}

void Scheduler::wake(Thread& thread) {
  if (thread.state == State::spinning) return unpark(thread, false);
  if (thread.state != State::waiting) return;
  end_wait(thread);
  start(thread, host_.now());
}

void Scheduler::wake_from_futex(Thread& thread) {
  const Duration latency = host_.accounting().wake_latency();
  const bool starts_core = latency > 0s && thread.state == State::waiting &&
                           host_.model.running() + cores_woken_ + 1 < host_.facts().cores;
  wake(thread);
  if (!starts_core) return;
  ++cores_woken_;
  start(thread, later(host_.now(), host_.at_speed(latency)));
}

void Scheduler::signal_in_turn(Thread& thread, bool is_fatal) {
  constexpr Duration kLatestSignal = 100ms;
  const Duration done = thread.work->done();
  if (is_fatal) {
    thread.dies_before_call = true;
    stop_computing(thread, done);
    start(thread, host_.now());
  } else if (thread.cost_of_turn - done > kLatestSignal) {
    host_.worker.recorder.warn(
        fmt::format("{} on {} saw a signal over 100 ms late, as a recorded thread computes on to its next "
                    "call. Take its times from a run without --record",
                    thread.process->program(), host_.facts().name));
  }
}

void Scheduler::withdraw(Thread& thread) {
  thread.deferred.flush();
  end_wait(thread);
  stop_computing(thread, thread.cpu_time_now() - thread.cpu_time);
  thread.state = State::gone;
  parts_.process_accounting.note(thread, Doing::nothing);
  thread.held.clear();
}

void Scheduler::take_effect(Thread& thread) {
  const auto kept = thread.shared_from_this();
  end_wait(thread);
  thread.state = State::computing;
  if (host_.now() < thread.not_before) return start(thread, thread.not_before);
  thread.deferred.flush();
  if (awaits_disk && awaits_disk(thread)) return parts_.process_accounting.note(thread, Doing::disk);
  if (const auto until = random_ && thread.process->charged ? random_->hold(thread) : std::nullopt) {
    thread.timer.set(*until, [this, &thread] { take_effect(thread); });
    return settle();
  }
  if (advance_by_emulation(thread)) return;
  cores_woken_ = 0;
  if (thread.call())
    host_.worker.liveness.last_call = {host_.facts().id, thread.guest_tid, thread.call()->number()};
  Outcome outcome = Outcome::pass();
  if (thread.held.at_exit()) {
    outcome = ask_handler(thread.held.at_exit()->continuation, *thread.call());
    if (outcome.is_restart()) {
      TurnResult turn = parts_.turns.run(thread, outcome, 0);
      if (turn.end != TurnEnd::must_wait) return follow_up(thread, std::move(turn));
    }
  }
  if (thread.held.at_entry())
    outcome = thread.dies_before_call ? Outcome::restart() : parts_.dispatch(*thread.call());
  if (outcome.kind != Outcome::Kind::wait && outcome.kind != Outcome::Kind::wait_at_exit)
    return follow_up(thread, parts_.turns.run(thread, outcome, cores_woken_));
  if (!busywait::was_idle(*thread.call(), outcome)) busywait::BusyWaits::note_work(thread);
  begin_wait(thread, outcome.waiting);
  settle();
}

bool Scheduler::advance_by_emulation(Thread& thread) {
  const auto advance = parts_.busy_waits.advance(thread);
  if (!advance) return false;
  const bool has_run = advance->cost > 0 || !thread.spin;
  if (has_run) resume_timeouts();
  const Duration time =
      has_run ? charge(thread, host_.accounting().charge_emulated(advance->cost, advance->cost_of_calls))
              : 0s;
  busywait::BusyWaits::conclude(thread, *advance, has_run && release_waiters(&thread, Writes::at_end, time));
  if (thread.spin) {
    park(thread);
  } else {
    compute(thread, time);
    parts_.process_accounting.note(thread, Doing::computing);
  }
  return true;
}

Duration Scheduler::charge(Thread& thread, const Charge& charge) {
  const Duration time = host_.at_speed(charge.time);
  CpuUsage::add_turn(thread, time, host_.at_speed(charge.system), charge.measured);
  const auto& [short_turns, spins, disturbance, contention] = charge.uncertain;
  thread.add_uncertainty({host_.at_speed(short_turns), host_.at_speed(spins), host_.at_speed(disturbance),
                          host_.at_speed(contention)});
  return time;
}

void Scheduler::follow_up(Thread& thread, TurnResult turn) {
  using End = TurnEnd;
  const Duration time = charge(thread, turn.charge);
  if (after_turn && turn.end == End::held) after_turn(thread);
  thread.run_since_wait += turn.charge.measured;
  if (thread.busy_wait.ran_before_breakpoint) thread.run_since_wait = {};
  constexpr int kTurnsRemembered = 16;
  thread.long_turns_expected =
      turn.has_used_its_slice ? kTurnsRemembered : std::max(thread.long_turns_expected - 1, 0);
  thread.may_stop_again =
      turn.has_used_its_slice || thread.busy_wait.next != busywait::ThreadState::Next::run;
  if (turn.may_spin_unseen) thread.brief_slice = std::min(thread.brief_slice, 2 * kSliceAfterSpin);
  // A turn that is hardly longer than a stop needs no watchpoint to tell when it wrote.
  constexpr Duration kInstant = 2us;
  constexpr Duration kShortTurn = 10us;
  thread.busy_wait.was_last_turn_short = turn.charge.measured < kShortTurn;
  const bool is_exact = !host_.accounting().is_measured() || turn.charge.measured < kInstant;
  const Writes writes = turn.has_hit_watchpoint ? Writes::just_before_end
                        : is_exact              ? Writes::at_end
                                                : Writes::anywhere;
  if (turn.end != End::must_wait && !turn.was_empty &&
      release_waiters(turn.end == End::gone ? nullptr : &thread, writes, time) && writes == Writes::anywhere)
    thread.add_uncertainty({.spins = time});
  if (turn.end == End::suspended || turn.end == End::vforked) thread.place_in_line.reset();
  if (turn.child) start(*turn.child, std::max(later(host_.now(), time), thread.not_before));
  switch (turn.end) {
    case End::held:
      if (parts_.busy_waits.park_on_arrival(thread, turn.charge.time)) {
        park(thread);
        break;
      }
      if (host_.log) learn_from_recorded_turn(thread, turn.charge.measured);
      if (should_leave_listener(parts_.table, thread, false)) leave_listener(thread, parts_.dispatch);
      compute(thread, time);
      parts_.process_accounting.note(thread, Doing::computing);
      break;
    case End::must_wait:
    case End::must_wait_at_exit:
      begin_wait(thread, turn.wait);
      break;
    case End::suspended:
      thread.state = State::suspended;
      parts_.process_accounting.note(thread, Doing::nothing);
      parts_.signals.mark_pending(thread.process);
      parts_.lifecycle.tell_parent(*thread.process);
      break;
    case End::vforked:
      thread.state = State::vforking;
      parts_.process_accounting.note(thread, Doing::nothing);
      break;
    case End::blocked:
      thread.retry_pause = std::max<Duration>(2 * thread.retry_pause, 1ms);
      begin_wait(thread, {.again_at = later(host_.now(), thread.retry_pause)});
      break;
    case End::gone:
      break;
  }
  if (turn.end != End::held) {
    for (const auto& effect : turn.effects) effect.apply();
  } else if (!turn.effects.empty()) {
    thread.deferred.start(host_.model, thread.claim(), std::move(turn.effects));
  }
  if (turn.end != End::gone) parts_.memory.enforce(*thread.process);
  // Some waits are retried after any activity on the host. A retry that failed is no such activity, or two of
  // them would wake each other for ever.
  if (turn.end != End::must_wait && !thread.busy_wait.is_between_timeouts()) {
    resume_timeouts();
    if (!thread.busy_wait.memo.wakes_only_by_itself() && !thread.busy_wait.is_after_timeout)
      host_.worker.liveness.last_turn = host_.now();
    retry_waits();
  }
  if (!parts_.busy_waits.parked.empty() && thread.process->timers.least_slack(true) != Duration::max()) {
    for (const auto& other : thread.process->threads) watch_cpu_timers(*other);
  }
  settle();
}

// The emulator needs the thread's registers, which only a ptrace stop gives.
void Scheduler::learn_from_recorded_turn(Thread& thread, Duration measured) {
  if (!parts_.busy_waits.note_recorded_turn(thread, measured)) return;
  if (may_leave_listener(thread) && can_be_asked_at_exit(*thread.call()))
    leave_listener(thread, parts_.dispatch);
  if (!thread.held.at_entry()) parts_.busy_waits.watch_ahead(thread);
}

CoreClaim Scheduler::line_up(Thread& thread) {
  if (!thread.place_in_line) thread.place_in_line = ++places_given_;
  return thread.claim();
}

// As sched(7) has it, a thread whose priority is raised goes to the back of its new line, and one whose
// priority is lowered to the front.
void Scheduler::set_priority(Thread& thread, const Priority& priority) {
  const int rise = priority.real_time - std::exchange(thread.priority, priority).real_time;
  if (rise != 0 && thread.place_in_line) thread.place_in_line = (rise > 0 ? 1 : -1) * ++places_given_;
  renew_claim(thread);
}

void Scheduler::set_affinity(Thread& thread, CoreSet affinity) {
  thread.affinity = std::move(affinity);
  renew_claim(thread);
}

void Scheduler::renew_claim(Thread& thread) {
  thread.deferred.set_claim(thread.claim());
  if (thread.until_cpu_timer) thread.until_cpu_timer->set_claim(thread.claim());
  if (!thread.work) return;
  thread.work->set_claim(thread.claim());
  parts_.process_accounting.note(thread, thread.activity.doing);
}

void Scheduler::compute(Thread& thread, Duration time) {
  if (time > 0s) ++host_.worker.liveness.progress;
  thread.cost_of_turn = time;
  thread.work = host_.model.compute(line_up(thread), time, [this, &thread, time] {
    const auto kept = thread.shared_from_this();
    stop_computing(thread, time);
    thread.process->timers.check_cpu_timers();
    if (thread.state != State::gone) take_effect(thread);
  });
}

void Scheduler::compute_until(Thread& thread, Instant time, Duration system) {
  const Duration span = time - host_.now();
  thread.work = host_.model.compute(line_up(thread), Duration::max(), nullptr);
  host_.worker.events.skip_to(time);
  CpuUsage::add_turn(thread, span, system, {});
  stop_computing(thread, span);
}

void Scheduler::stop_computing(Thread& thread, Duration time) {
  thread.work.reset();
  add_cpu_time(thread, time);
  auto& [from, to, spun] = thread.spun_in_vain;
  if (std::exchange(from, host_.worker.liveness.last_turn) != host_.worker.liveness.last_turn) spun = {};
  to = host_.now();
  spun = std::min(spun + time, to - from);
}

void Scheduler::end_at(Instant end) {
  for (const auto& [pid, process] : parts_.table.all()) {
    for (const auto& thread : process->threads) {
      const auto [from, to, spun] = thread->spun_in_vain;
      if (to > end) add_cpu_time(*thread, -scaled(spun, to_seconds(to - end) / to_seconds(to - from)));
    }
  }
}

// The thread keeps its core busy, unless its loop naps, but has no turn until something that it reads has
// changed.
void Scheduler::park(Thread& thread) {
  const busywait::ParkedLoop& loop = thread.spin->loop;
  thread.state = State::spinning;
  thread.run_since_wait = {};
  ++host_.worker.liveness.threads_spinning;
  line_up(thread);
  // A loop that naps or yields goes to the back of the line in each iteration.
  if (loop.naps() || (loop.makes_calls() && thread.has_yielded)) thread.place_in_line.reset();
  if (!loop.naps()) thread.work = host_.model.compute(thread.claim(), Duration::max(), nullptr);
  thread.wait_number = ++host_.worker.waits_begun;
  parts_.busy_waits.parked.add(thread);
  parts_.process_accounting.note_wait(thread);
  watch_cpu_timers(thread);
  if (!watch_files(thread, thread.spin->wait)) return wake(thread);
  stay_parked(thread);
}

void Scheduler::stay_parked(Thread& thread) {
  Instant until = thread.spin->loop.extend(host_.now());
  if (host_.accounting().is_measured()) until = later(until, thread.spin->loop.lag_at_end());
  if (until <= host_.now()) return unpark(thread, true);
  thread.timer.set(until, [this, &thread] { stay_parked(thread); });
}

void Scheduler::unpark(Thread& thread, bool by_itself) {
  const busywait::ParkedLoop& loop = thread.spin->loop;
  const Instant time = loop.next_look(host_.now());
  if (loop.naps()) stop_computing(thread, host_.at_speed(loop.work_until(time)));
  if (!parts_.busy_waits.unpark(thread, time, by_itself) && host_.accounting_for(thread).is_measured())
    thread.brief_slice = kSliceAfterSpin;
  const Duration until_arrival = thread.spin->cpu_time_at_start - thread.cpu_time_now();
  end_wait(thread);
  if (until_arrival <= 0s) return start(thread, time);
  thread.state = State::computing;
  compute(thread, until_arrival);
  parts_.process_accounting.note(thread, Doing::computing);
}

// A parked thread uses CPU time without having turns, so a CPU timer needs an event of its own. The process's
// other threads may bring the timer nearer too, so the time left is divided among them.
void Scheduler::watch_cpu_timers(Thread& thread) {
  constexpr Duration kPrecision = 10us;
  if (thread.state != State::spinning || !thread.work) return;
  const Duration slack = thread.process->timers.least_slack(true);
  if (slack == Duration::max()) return;
  const Duration time = std::max(slack / std::ssize(thread.process->threads), kPrecision);
  thread.until_cpu_timer = host_.model.mark(thread.claim(), time, [this, &thread] {
    const auto kept = thread.shared_from_this();
    thread.process->timers.check_cpu_timers();
    watch_cpu_timers(thread);
  });
}

// A waiter goes on once the writer has got to the end of its turn, which takes `time` on a core. A recorded
// turn may have many slices, and then the end of the one with the write counts.
bool Scheduler::release_waiters(Thread* writer, Writes writes, Duration time) {
  if (parts_.busy_waits.parked.empty()) return false;
  const std::vector<Thread*> waiters =
      parts_.busy_waits.parked.find_released(writer, writes, host_.accounting().is_measured());
  if (waiters.empty()) return false;
  if (writer) writer->run_since_wait = {};
  for (Thread* waiter : waiters) {
    Duration until_write = writer ? time : 0s;
    if (host_.log && writes == Writes::anywhere) {
      const std::optional<Duration> seen = waiter->spin->changed_after;
      const Duration left = seen ? std::max(time - host_.at_speed(std::max(*seen, 0ns)), 0ns) : 0s;
      until_write -= Duration(host_.log->exchange(left.count()));
    }
    const Duration delay = (writer ? scaled(until_write, 1 / host_.rate_of(*writer)) : 0s) +
                           host_.at_speed(host_.accounting().spin_latency());
    waiter->timer.set(later(host_.now(), delay), [this, waiter] { wake(*waiter); });
  }
  return true;
}

void Scheduler::begin_wait(Thread& thread, const Wait& wait) {
  if (should_leave_listener(parts_.table, thread, true)) leave_listener(thread, parts_.dispatch);
  thread.state = State::waiting;
  thread.run_since_wait = {};
  thread.also = wait.also;
  if (thread.call()) thread.call()->has_slept = true;
  thread.place_in_line.reset();
  thread.has_yielded = false;
  parts_.process_accounting.note_wait(thread);
  thread.wait_number = ++host_.worker.waits_begun;
  if (!watch_files(thread, wait)) thread.also = Wait::Also::activity;
  if (thread.also == Wait::Also::child) awaiting_child_[thread.wait_number] = &thread;
  if (thread.also == Wait::Also::terminal) awaiting_terminal_[thread.wait_number] = &thread;
  if (thread.also == Wait::Also::activity) awaiting_activity_[thread.wait_number] = &thread;
  if (thread.also == Wait::Also::unlock) awaiting_unlock_[thread.wait_number] = &thread;
  if (thread.also == Wait::Also::unlock_anywhere) {
    host_.worker.lock_waiters.add(thread.wait_number, [this, &thread] { wake(thread); });
  }
  const Instant deadline = thread.call() ? thread.call()->deadline() : kNever;
  if (!parts_.busy_waits.idle_timeouts.put_off(thread))
    set_timeout(thread, std::min(deadline, wait.again_at));
}

void Scheduler::set_timeout(Thread& thread, Instant time) {
  thread.busy_wait.repeats_timeout =
      thread.busy_wait.is_after_timeout && time != kNever && thread.watch.has_registrations();
  host_.worker.liveness.repeated_timeouts += thread.busy_wait.repeats_timeout;
  thread.timer.set(time, [this, &thread] {
    parts_.slices.note_sleeper(thread);
    take_effect(thread);
  });
}

void Scheduler::resume_timeouts() {
  for (Thread* thread : parts_.busy_waits.idle_timeouts.resume_all(host_.now()))
    set_timeout(*thread, thread->call()->deadline());
}

// Returns false if epoll refuses a descriptor, as it does one that is nested too deep or watched too often.
bool Scheduler::watch_files(Thread& thread, const Wait& wait) {
  if (wait.files.empty()) return true;
  thread.watch = host_.worker.watcher.begin_watch([this, &thread](unsigned) { wake(thread); });
  bool all = true;
  for (const auto& [file, events] : wait.files)
    all = (thread.watch.add(file->registration(), events) || errno == EPERM) && all;
  return all;
}

void Scheduler::end_wait(Thread& thread) {
  thread.timer.cancel();
  thread.watch = {};
  parts_.busy_waits.idle_timeouts.forget(thread, host_.now());
  host_.worker.liveness.repeated_timeouts -= std::exchange(thread.busy_wait.repeats_timeout, false);
  if (thread.state == State::spinning) {
    --host_.worker.liveness.threads_spinning;
    stop_computing(thread, thread.cpu_time_now() - thread.cpu_time);
    parts_.busy_waits.parked.remove(thread);
    thread.until_cpu_timer.reset();
    thread.spin.reset();
    thread.real_since_call = thread.next_spin_check = {};
  }
  if (std::exchange(thread.also, Wait::Also::nothing) == Wait::Also::nothing) return;
  awaiting_child_.erase(thread.wait_number);
  awaiting_terminal_.erase(thread.wait_number);
  awaiting_activity_.erase(thread.wait_number);
  awaiting_unlock_.erase(thread.wait_number);
  host_.worker.lock_waiters.remove(thread.wait_number);
}

void Scheduler::child_changed(const Process* parent) {
  for (const auto& [number, thread] : std::map(awaiting_child_)) {
    if (!parent || thread->process.get() == parent) wake(*thread);
  }
}

void Scheduler::terminal_used() {
  while (!awaiting_terminal_.empty()) wake(*awaiting_terminal_.begin()->second);
}

void Scheduler::descriptors_changed(const Process& process) {
  if (parts_.busy_waits.parked.empty()) return;
  for (const auto& thread : process.threads) {
    if (thread->spin && !thread->spin->wait.files.empty()) wake(*thread);
  }
}

void Scheduler::retry_waits() {
  while (!awaiting_activity_.empty()) wake(*awaiting_activity_.begin()->second);
}

void Scheduler::activity() {
  parts_.signals.check_async();
  resume_timeouts();
  retry_waits();
}

void Scheduler::memory_changed() { release_waiters(nullptr, Writes::at_end, {}); }

void Scheduler::settle() {
  parts_.signals.settle();
  host_.worker.watcher.dispatch();
  if (Thread* next = random_ ? random_->to_release() : nullptr) start(*next, host_.now());
  if (!std::exchange(unlocked_, false)) return;
  while (!awaiting_unlock_.empty()) wake(*awaiting_unlock_.begin()->second);
  host_.worker.lock_waiters.note_release(host_.now());
}

}  // namespace vgrid
