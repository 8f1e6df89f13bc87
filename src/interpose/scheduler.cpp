#include "interpose/scheduler.h"

#include <sys/syscall.h>

#include <algorithm>

#include "interpose/busywait/guest_surroundings.h"
#include "interpose/calls/table.h"
#include "interpose/gate/slice_alarm.h"
#include "interpose/guest_host.h"

namespace vgrid {
namespace {

using State = Thread::State;
using Writes = busywait::ParkedThreads::Writes;

/// A thread that has spun in a loop with no breakpoint may spin again at once, unseen until its slice ends.
/// So its slices start at the least that a perf event can time, and double.
constexpr Duration kSliceAfterSpin = 10us;

void let_write_go(Thread& thread) {
  thread.until_write.reset();
  thread.early_write.reset();
}

void add_cpu_time(Thread& thread, Duration time) {
  thread.cpu_time += time;
  thread.process->cpu_time += time;
  if (thread.process->lineage) thread.process->account().cpu_time += time;
}

ReplacedCall describe_for_cost(const Thread& thread, int woken) {
  if (!thread.call) return {-1};
  const Call& call = *thread.call;
  const int number = call.number();
  const bool sends = number == SYS_write || number == SYS_writev || number == SYS_sendto ||
                     number == SYS_sendmsg || number == SYS_pwritev2;
  return {number, call.files().size(), call.socket_bytes, sends, call.has_slept, woken};
}

}  // namespace

void Scheduler::start(Thread& thread, Instant time) {
  thread.state = State::computing;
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

void Scheduler::withdraw(Thread& thread) {
  let_write_go(thread);
  end_wait(thread);
  stop_computing(thread, cpu_time(thread) - thread.cpu_time);
  thread.state = State::gone;
  host_.chronicle.note(thread, Doing::nothing);
  thread.call.reset();
  thread.interrupted_call.reset();
  thread.holder = nullptr;
}

void Scheduler::take_effect(Thread& thread) {
  const auto kept = thread.shared_from_this();
  end_wait(thread);
  thread.state = State::computing;
  if (host_.now() < thread.not_before) return start(thread, thread.not_before);
  let_write_go(thread);
  if (advance_by_emulation(thread)) return;
  cores_woken_ = 0;
  if (thread.call) host_.worker.last_call = {host_.facts().id, thread.guest_tid, thread.call->number()};
  Outcome outcome = Outcome::pass();
  if (thread.holder) {
    outcome = ask_handler(thread.holder, *thread.call);
  } else if (thread.ticket) {
    outcome = dispatch(*thread.call);
  }
  if (outcome.kind != Outcome::Kind::wait && outcome.kind != Outcome::Kind::hold)
    return give_turn(thread, outcome);
  if (!busywait::was_idle(*thread.call, outcome)) busywait::BusyWaits::note_work(thread);
  begin_wait(thread, outcome.waiting);
  settle();
}

bool Scheduler::advance_by_emulation(Thread& thread) {
  const auto advance = host_.busy_waits.advance(thread);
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
    host_.chronicle.note(thread, Doing::computing);
  }
  return true;
}

void Scheduler::give_turn(Thread& thread, Outcome& outcome) {
  Worker& worker = host_.worker;
  if (worker.gauge) worker.overheads = worker.gauge->current();
  const bool is_at_call = thread.call || thread.trapped;
  // A thread that has woken another must not take its work before that has started.
  if (cores_woken_ > 0) thread.brief_slice = std::max(host_.accounting().wake_latency(), kSliceAfterSpin);
  const bool is_brief = (!is_at_call || cores_woken_ > 0) && thread.brief_slice < Slices::kAmongOthers;
  Turn::Terms terms{.slice = is_brief ? thread.brief_slice : host_.slices.slice_for(thread),
                    .was_at_door = thread.ticket.has_value()};
  thread.brief_slice = is_brief && !is_at_call ? 2 * terms.slice : Duration::max();
  if (is_at_call) {
    const ReplacedCall call = describe_for_cost(thread, cores_woken_);
    terms.calls = host_.accounting().is_measured() ? host_.accounting().cost_of_call(call) : 0s;
    const Duration copying = thread.call ? std::exchange(thread.call->work_done_for_it, {}) : 0s;
    if (!call.socket_bytes) terms.calls += copying;
    if (call.socket_bytes.value_or(0) > 0 && outcome.kind == Outcome::Kind::pass)
      terms.overhead =
          worker.overheads.stand_in.of(call.sends, *call.socket_bytes) - worker.settings.call_costs.call;
    terms.stops_at_once = host_.busy_waits.note_call(thread, outcome);
  }
  if (worker.fast_path && thread.ticket && !terms.stops_at_once)
    terms.warms_up_with = worker.fast_path->consider(*thread.call, outcome);
  if (terms.stops_at_once || terms.warms_up_with) thread.tracee.interrupt();
  host_.memory.watch(thread);
  host_.busy_waits.prepare_for(thread);
  if (!thread.ticket) host_.busy_waits.set_debug_registers(thread);
  if (!terms.stops_at_once) prepare_measurement(thread, terms, is_brief);
  // The thread may run as soon as it is released, and the fast path must be ready by then.
  Turn turn(host_, thread, outcome, terms);
  release(thread, outcome);
  follow_up(thread, turn.run());
}

void Scheduler::prepare_measurement(Thread& thread, Turn::Terms& terms, bool is_brief) {
  Worker& worker = host_.worker;
  terms.has_alarm = (is_brief || host_.slices.must_stop_on_time(thread, terms.slice)) &&
                    thread.alarm.set(thread.tracee.tid(), terms.slice);
  if (!terms.has_alarm) thread.alarm.clear();
  if (!worker.gauge) return;
  terms.longest = host_.slices.longest_turn_for(thread, terms.slice);
  if (terms.has_alarm) terms.overhead += worker.overheads.alarm;
  if (thread.busy_wait.calls_to_follow > 0 || (host_.model.running() > 0 && thread.shares_memory()))
    worker.noise.follow_ticks();
  const auto [cold_start, spent] =
      worker.noise.cold_start(thread.tracee, thread.process->pid, thread.may_stop_again && !thread.ticket);
  terms.overhead += cold_start;
  thread.process->real_cpu_seen += spent;
}

void Scheduler::release(Thread& thread, const Outcome& outcome) {
  using Kind = Outcome::Kind;
  if (thread.call && outcome.kind != Kind::attempt) thread.call->mask.reset();
  const bool must_stop = thread.ticket && (outcome.kind == Kind::attempt || outcome.kind == Kind::interrupt ||
                                           host_.signals.must_take_signal(thread));
  thread.signals_passed_over = 0;
  if (thread.call) {
    if (outcome.kind != Kind::attempt) host_.trace(*thread.call, outcome);
    thread.call->return_files();
    if (outcome.kind == Kind::interrupt) thread.interrupted_call = std::move(thread.call);
    if (outcome.kind != Kind::attempt) thread.call.reset();
  }
  if (const auto ticket = std::exchange(thread.ticket, std::nullopt)) {
    // The kernel may have flagged another thread for the signal. A stop leads this one through delivery.
    if (must_stop) thread.tracee.interrupt();
    if (outcome.kind == Kind::answer || outcome.kind == Kind::interrupt) {
      host_.door.answer(*ticket, outcome.value);
    } else {
      host_.door.pass(*ticket);
    }
    return;
  }
  if (thread.holder || thread.trapped) {
    Registers registers(thread.tracee);
    if (thread.holder) registers.set_result(outcome.value);
    if (thread.trapped) registers.complete_rdtsc(*thread.trapped, Clocks::cycles(host_.now()));
    registers.store();
    thread.holder = nullptr;
    thread.trapped.reset();
  }
  thread.tracee.resume();
}

Duration Scheduler::charge(Thread& thread, const Charge& charge) {
  const Duration time = host_.at_speed(charge.time);
  CpuUsage::add_turn(thread, time, host_.at_speed(charge.system), charge.measured);
  const auto& [short_turns, spins, disturbance, contention] = charge.uncertain;
  thread.doubt({host_.at_speed(short_turns), host_.at_speed(spins), host_.at_speed(disturbance),
                host_.at_speed(contention)});
  return time;
}

void Scheduler::follow_up(Thread& thread, Turn::Result turn) {
  using End = Turn::End;
  const Duration time = charge(thread, turn.charge);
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
    thread.doubt({.spins = time});
  if (turn.end == End::suspended || turn.end == End::vforked) thread.place_in_line.reset();
  if (turn.child) start(*turn.child, std::max(later(host_.now(), time), thread.not_before));
  switch (turn.end) {
    case End::held:
      if (host_.busy_waits.park_on_arrival(thread, turn.charge.time)) {
        park(thread);
        break;
      }
      compute(thread, time);
      host_.chronicle.note(thread, Doing::computing);
      break;
    case End::must_wait:
    case End::must_hold:
      begin_wait(thread, turn.wait);
      break;
    case End::suspended:
      thread.state = State::suspended;
      host_.chronicle.note(thread, Doing::nothing);
      host_.signals.stir(thread.process);
      host_.processes.tell_parent(*thread.process);
      break;
    case End::vforked:
      thread.state = State::vforking;
      host_.chronicle.note(thread, Doing::nothing);
      break;
    case End::blocked:
      thread.retry_pause = std::max<Duration>(2 * thread.retry_pause, 1ms);
      begin_wait(thread, {.again_at = later(host_.now(), thread.retry_pause)});
      break;
    case End::gone:
      break;
  }
  if (turn.write && turn.end == End::held) {
    const Duration before = host_.at_speed(turn.write->cpu_time);
    delay_write(thread, std::move(turn.write->hold), before);
  }
  turn.write.reset();
  if (turn.end != End::gone) host_.memory.enforce(*thread.process);
  // An attempt that achieved nothing must not set off the others, or they would wake each other for ever.
  if (turn.end != End::must_wait && !thread.busy_wait.is_between_timeouts()) {
    resume_timeouts();
    if (!thread.busy_wait.memo.is_on_detour() && !thread.busy_wait.is_after_timeout)
      host_.worker.last_turn = host_.now();
    retry_waits();
  }
  if (!host_.busy_waits.parked.empty() && thread.process->timers.least_slack(true) != Duration::max()) {
    for (const auto& other : thread.process->threads) watch_cpu_timers(*other);
  }
  settle();
}

void Scheduler::delay_write(Thread& thread, std::shared_ptr<void> hold, Duration time) {
  busywait::BusyWaits::note_work(thread);
  thread.early_write = std::move(hold);
  thread.until_write = host_.model.mark(thread.claim(), time, [&thread] { let_write_go(thread); });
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
  if (thread.until_write) thread.until_write->set_claim(thread.claim());
  if (thread.until_cpu_timer) thread.until_cpu_timer->set_claim(thread.claim());
  if (!thread.work) return;
  thread.work->set_claim(thread.claim());
  host_.chronicle.note(thread, thread.activity.doing);
}

void Scheduler::compute(Thread& thread, Duration time) {
  if (time > 0s) ++host_.worker.progress;
  thread.work = host_.model.compute(line_up(thread), time, [this, &thread, time] {
    const auto kept = thread.shared_from_this();
    stop_computing(thread, time);
    thread.process->timers.check_cpu_timers();
    if (thread.state != State::gone) take_effect(thread);
  });
}

void Scheduler::stop_computing(Thread& thread, Duration time) {
  thread.work.reset();
  add_cpu_time(thread, time);
  auto& [from, to, spun] = thread.spun_in_vain;
  if (std::exchange(from, host_.worker.last_turn) != host_.worker.last_turn) spun = {};
  to = host_.now();
  spun = std::min(spun + time, to - from);
}

void Scheduler::end_at(Instant end) {
  for (const auto& [pid, process] : host_.processes.all()) {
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
  ++host_.worker.threads_spinning;
  line_up(thread);
  // A loop that naps or yields goes to the back of the line in each round.
  if (loop.naps() || (loop.makes_calls() && thread.has_yielded)) thread.place_in_line.reset();
  if (!loop.naps()) thread.work = host_.model.compute(thread.claim(), Duration::max(), nullptr);
  thread.wait_number = ++host_.worker.waits_begun;
  host_.busy_waits.parked.add(thread);
  host_.chronicle.note_wait(thread);
  watch_cpu_timers(thread);
  if (!watch_files(thread, thread.spin->wait)) return wake(thread);
  stay_parked(thread);
}

void Scheduler::stay_parked(Thread& thread) {
  const Instant until = thread.spin->loop.extend(host_.now());
  if (until <= host_.now()) return unpark(thread, true);
  thread.timer.set(until, [this, &thread] { stay_parked(thread); });
}

void Scheduler::unpark(Thread& thread, bool by_itself) {
  const busywait::ParkedLoop& loop = thread.spin->loop;
  const Instant time = loop.next_look(host_.now());
  if (loop.naps()) stop_computing(thread, host_.at_speed(loop.work_until(time)));
  if (!host_.busy_waits.unpark(thread, time, by_itself) && host_.accounting_for(thread).is_measured())
    thread.brief_slice = kSliceAfterSpin;
  const Duration until_arrival = thread.spin->cpu_time_at_start - cpu_time(thread);
  end_wait(thread);
  if (until_arrival <= 0s) return start(thread, time);
  thread.state = State::computing;
  compute(thread, until_arrival);
  host_.chronicle.note(thread, Doing::computing);
}

// The process's other threads may bring the timer nearer too.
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

// A waiter goes on once the writer has got to the end of its turn, which takes `time` on a core.
bool Scheduler::release_waiters(Thread* writer, Writes writes, Duration time) {
  if (host_.busy_waits.parked.empty()) return false;
  const std::vector<Thread*> waiters =
      host_.busy_waits.parked.find_released(host_.accounting().is_measured() ? writer : nullptr, writes);
  if (waiters.empty()) return false;
  if (writer) writer->run_since_wait = {};
  const Duration delay =
      (writer ? scaled(time, 1 / rate_of(*writer)) : 0s) + host_.at_speed(host_.accounting().spin_latency());
  for (Thread* waiter : waiters)
    waiter->timer.set(later(host_.now(), delay), [this, waiter] { wake(*waiter); });
  return true;
}

double Scheduler::rate_of(const Thread& thread) const {
  constexpr double kLeastRate = 1e-3;
  const CoreClaim claim = thread.claim();
  if (const double rate = thread.work ? 0 : host_.model.rate_of_free_core(claim); rate > 0) return rate;
  const auto trial = thread.work ? nullptr : host_.model.compute(claim, Duration::max(), nullptr);
  return std::max(static_cast<double>((trial ? trial : thread.work)->counter()->rate()), kLeastRate);
}

Duration Scheduler::cpu_time(const Thread& thread) const {
  return thread.cpu_time + (thread.work ? thread.work->done() : 0s);
}

Duration Scheduler::cpu_time(const Process& process) const {
  Duration time = process.cpu_time;
  for (const auto& thread : process.threads) time += cpu_time(*thread) - thread->cpu_time;
  return time;
}

void Scheduler::begin_wait(Thread& thread, const Wait& wait) {
  thread.state = State::waiting;
  thread.run_since_wait = {};
  thread.also = wait.also;
  if (thread.call) thread.call->has_slept = true;
  thread.place_in_line.reset();
  thread.has_yielded = false;
  host_.chronicle.note_wait(thread);
  thread.wait_number = ++host_.worker.waits_begun;
  if (!watch_files(thread, wait)) thread.also = Wait::Also::activity;
  if (thread.also == Wait::Also::child) awaiting_child_[thread.wait_number] = &thread;
  if (thread.also == Wait::Also::terminal) awaiting_terminal_[thread.wait_number] = &thread;
  if (thread.also == Wait::Also::activity) awaiting_activity_[thread.wait_number] = &thread;
  if (thread.also == Wait::Also::unlock) {
    host_.worker.lock_waiters[thread.wait_number] = [this, &thread] { wake(thread); };
  }
  const Instant deadline = thread.call ? thread.call->deadline() : kNever;
  if (!host_.busy_waits.idle_timeouts.put_off(thread)) set_timeout(thread, std::min(deadline, wait.again_at));
}

void Scheduler::set_timeout(Thread& thread, Instant time) {
  thread.busy_wait.repeats_timeout =
      thread.busy_wait.is_after_timeout && time != kNever && !thread.watches.empty();
  host_.worker.repeated_timeouts += thread.busy_wait.repeats_timeout;
  thread.timer.set(time, [this, &thread] {
    host_.slices.note_sleeper(thread);
    take_effect(thread);
  });
}

void Scheduler::resume_timeouts() {
  for (Thread* thread : host_.busy_waits.idle_timeouts.resume_all(host_.now()))
    set_timeout(*thread, thread->call->deadline());
}

// Returns false if epoll refuses a descriptor, as it does one that is nested too deep or watched too often.
bool Scheduler::watch_files(Thread& thread, const Wait& wait) {
  bool all = true;
  for (const auto& [file, events] : wait.files) {
    auto watch =
        host_.worker.watcher.try_watch(file->fd(), events, [this, &thread](unsigned) { wake(thread); });
    all = all && (watch || errno == EPERM);
    if (watch) thread.watches.push_back(std::move(*watch));
  }
  return all;
}

void Scheduler::end_wait(Thread& thread) {
  thread.timer.cancel();
  thread.watches.clear();
  host_.busy_waits.idle_timeouts.forget(thread, host_.now());
  host_.worker.repeated_timeouts -= std::exchange(thread.busy_wait.repeats_timeout, false);
  if (thread.state == State::spinning) {
    --host_.worker.threads_spinning;
    stop_computing(thread, cpu_time(thread) - thread.cpu_time);
    host_.busy_waits.parked.remove(thread);
    thread.until_cpu_timer.reset();
    thread.spin.reset();
    thread.real_since_call = thread.next_spin_check = {};
  }
  if (std::exchange(thread.also, Wait::Also::nothing) == Wait::Also::nothing) return;
  awaiting_child_.erase(thread.wait_number);
  awaiting_terminal_.erase(thread.wait_number);
  awaiting_activity_.erase(thread.wait_number);
  host_.worker.lock_waiters.erase(thread.wait_number);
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
  if (host_.busy_waits.parked.empty()) return;
  for (const auto& thread : process.threads) {
    if (thread->spin && !thread->spin->wait.files.empty()) wake(*thread);
  }
}

void Scheduler::retry_waits() {
  while (!awaiting_activity_.empty()) wake(*awaiting_activity_.begin()->second);
}

void Scheduler::activity() {
  host_.signals.notice_async();
  resume_timeouts();
  retry_waits();
  release_waiters(nullptr, Writes::at_end, {});
}

void Scheduler::settle() {
  host_.signals.settle();
  host_.worker.watcher.dispatch();
  if (!std::exchange(unlocked_, false)) return;
  host_.worker.retry_locks();
  if (host_.worker.on_unlock) host_.worker.on_unlock();
}

}  // namespace vgrid
