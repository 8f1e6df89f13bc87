#include "interpose/scheduler.h"

#include <algorithm>

#include "interpose/calls/table.h"
#include "interpose/gate/slice_alarm.h"
#include "interpose/guest_host.h"
#include "interpose/rehearsal/idle_calls.h"

namespace vgrid {
namespace {

using State = Thread::State;

// A slice is 1/64 of the time since the thread's last call, so that others see what it does to memory at most
// 1.6% late. Much shorter slices would inflate the measured time.
constexpr int kSliceDivisor = 64;
constexpr Duration kShortestSlice = 50us;
/// A thread that has spun without calls may answer through memory and spin again at once, unseen until its
/// slice ends. So its slices start at the least that a perf event can time, and double.
constexpr Duration kSliceAfterSpin = 10us;
constexpr Duration kSliceAmongOthers = 100us;
constexpr Duration kSliceAlone = 1ms;
constexpr Duration kLongestSlice = 20ms;
/// Two ticks of the machine's scheduler.
constexpr Duration kLongestOverrun = 8ms;
constexpr std::size_t kCrowd = 64;

void let_write_go(Thread& thread) {
  thread.until_write.reset();
  thread.early_write.reset();
}

}  // namespace

void Scheduler::start(Thread& thread, Instant time) {
  thread.state = State::computing;
  thread.timer.set(time, [this, &thread] { take_effect(thread); });
}

void Scheduler::wake(Thread& thread) {
  if (thread.state != State::waiting && thread.state != State::spinning) return;
  if (thread.spin_debt != Thread::SpinDebt::paid) {
    thread.spin_debt = Thread::SpinDebt::owed_and_woken;
    return;
  }
  if (thread.spin && !thread.spin->borrower && is_measured(thread)) thread.brief_slice = kSliceAfterSpin;
  Instant time = host_.now();
  // A loop that naps sees a change at the end of the round that it would be in.
  if (thread.spin && thread.spin->round > 0s) {
    const Idling& loop = *thread.spin;
    const auto rounds = (time - loop.since + loop.round - 1ns) / loop.round;
    time = loop.since + rounds * loop.round;
    stop_computing(thread, rounds * (loop.round - loop.nap));
  }
  end_wait(thread);
  start(thread, time);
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
  let_write_go(thread);
  end_wait(thread);
  thread.state = State::computing;
  if (host_.now() < thread.not_before) return start(thread, thread.not_before);
  Outcome outcome = Outcome::pass();
  if (thread.holder) {
    outcome = ask_handler(thread.holder, *thread.call);
  } else if (thread.ticket) {
    outcome = dispatch(*thread.call);
  }
  if (outcome.kind == Outcome::Kind::wait || outcome.kind == Outcome::Kind::hold) {
    if (!rehearsal::was_idle(*thread.call, outcome)) thread.idle_watch.note_other_call();
    begin_wait(thread, outcome.waiting);
    settle();
    return;
  }
  if (host_.worker.gauge) host_.worker.overheads = host_.worker.gauge->current();
  const Duration extra_cost = thread.call ? std::exchange(thread.call->work_done_for_it, {}) : Duration();
  const bool is_brief = !thread.call && !thread.trapped && thread.brief_slice < kSliceAmongOthers;
  const Duration slice = is_brief ? thread.brief_slice : slice_for(thread);
  thread.brief_slice = is_brief ? 2 * slice : Duration::max();
  const Fd alarm =
      is_brief || must_stop_on_time(thread, slice) ? set_slice_alarm(thread.tracee.tid(), slice) : Fd();
  Turn::Terms terms{slice, extra_cost, thread.ticket.has_value(), is_worth_rehearsing(thread, outcome)};
  if (host_.worker.fast_path && thread.ticket && !terms.rehearses)
    terms.warms_up_with = host_.worker.fast_path->consider(*thread.call, outcome);
  if (terms.rehearses || terms.warms_up_with) thread.tracee.interrupt();
  // The thread may run as soon as it is released, and the fast path must be ready by then.
  Turn turn(host_, thread, outcome, terms);
  release(thread, outcome);
  follow_up(thread, turn.run(), extra_cost);
}

bool Scheduler::is_worth_rehearsing(Thread& thread, const Outcome& outcome) const {
  if (thread.trapped || (thread.ticket && rehearsal::was_idle(*thread.call, outcome))) {
    // The stop would come before a signal's delivery, and the thread be parked with the signal pending.
    return thread.idle_watch.note_idle_call(
               host_.now(), thread.trapped ? std::nullopt : rehearsal::nap_of(*thread.call)) &&
           !thread.process->stopping && !host_.signals.must_take_signal(thread);
  }
  if (thread.call) thread.idle_watch.note_other_call();
  return false;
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

void Scheduler::follow_up(Thread& thread, Turn::Result turn, Duration extra_cost) {
  using End = Turn::End;
  const bool measured = host_.worker.settings.cpu == CpuMode::measured && thread.process->charged;
  const Duration time = scaled(turn.cost + (measured ? extra_cost : 0s), 1 / host_.facts().speed);
  if (measured) {
    CpuUsage::add_turn(thread, time, scaled(extra_cost, 1 / host_.facts().speed), turn.cost);
  } else {
    CpuUsage::add_turn(thread, time, thread.switched_by_force ? 0s : time / 2, {});
  }
  if (turn.end == End::suspended || turn.end == End::vforked) thread.place_in_line.reset();
  if (turn.child) start(*turn.child, std::max(later(host_.now(), time), thread.not_before));
  switch (turn.end) {
    case End::held:
      compute(thread, time);
      host_.chronicle.note(thread, Doing::computing);
      break;
    case End::must_wait:
    case End::must_hold:
      begin_wait(thread, turn.wait);
      break;
    case End::spinning:
      spin(thread, time);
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
  if (turn.write && (turn.end == End::held || turn.end == End::spinning)) {
    const Duration before = std::clamp(turn.write->cpu_time, 0ns, turn.cost) + extra_cost;
    delay_write(thread, std::move(turn.write->hold), scaled(before, 1 / host_.facts().speed));
  }
  turn.write.reset();
  if (turn.end != End::gone) host_.memory.enforce(*thread.process);
  // An attempt that achieved nothing must not set off the others, or they would wake each other for ever.
  if (turn.end != End::must_wait) {
    host_.worker.last_turn = host_.now();
    activity();
  }
  settle();
}

void Scheduler::delay_write(Thread& thread, std::shared_ptr<void> hold, Duration time) {
  thread.idle_watch.note_other_call();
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
  if (!thread.work) return;
  thread.work->set_claim(thread.claim());
  host_.chronicle.note(thread, thread.activity.doing);
}

void Scheduler::compute(Thread& thread, Duration time) {
  thread.work = host_.model.compute(line_up(thread), time, [this, &thread, time] {
    const auto kept = thread.shared_from_this();
    stop_computing(thread, time);
    thread.process->timers.check_cpu_timers();
    if (thread.state != State::gone) take_effect(thread);
  });
}

void Scheduler::stop_computing(Thread& thread, Duration time) {
  thread.work.reset();
  thread.cpu_time += time;
  thread.process->cpu_time += time;
  if (thread.process->lineage) thread.process->lineage->cpu_time += time;
}

// The thread keeps its core busy, unless its loop naps, but has no turn until something that it reads has
// changed.
void Scheduler::spin(Thread& thread, Duration first) {
  thread.state = State::spinning;
  line_up(thread);
  // A loop that naps or yields goes to the back of the line in each round.
  if (thread.spin->round > 0s || (thread.spin->borrower && thread.has_yielded)) thread.place_in_line.reset();
  if (thread.spin->round == 0s) thread.work = host_.model.compute(thread.claim(), Duration::max(), nullptr);
  thread.wait_number = ++host_.worker.waits_begun;
  spinning_[thread.wait_number] = &thread;
  thread.spin_debt = Thread::SpinDebt::owed;
  host_.chronicle.note_wait(thread);
  if (!watch_files(thread, thread.spin->wait)) wake(thread);
  thread.timer.set(later(host_.now(), first), [this, &thread] {
    if (std::exchange(thread.spin_debt, Thread::SpinDebt::paid) == Thread::SpinDebt::owed_and_woken) {
      wake(thread);
      return;
    }
    thread.timer.set(thread.spin->wait.again_at, [this, &thread] { wake(thread); });
    // A timer on its CPU clock can end the spin too.
    const Duration slack = thread.process->timers.least_slack(true);
    if (slack == Duration::max() || !thread.work) return;
    stop_computing(thread, cpu_time(thread) - thread.cpu_time);
    compute(thread, std::max(slack, 0ns));
    host_.chronicle.note(thread, thread.activity.doing);
  });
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
  thread.also = wait.also;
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
  thread.timer.set(std::min(deadline, wait.again_at), [this, &thread] {
    last_sleeper_ = {thread.guest_tid, host_.now()};
    take_effect(thread);
  });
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
  if (thread.state == State::spinning) {
    stop_computing(thread, cpu_time(thread) - thread.cpu_time);
    spinning_.erase(thread.wait_number);
    thread.spin.reset();
    thread.spin_debt = Thread::SpinDebt::paid;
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
  if (spinning_.empty()) return;
  for (const auto& thread : process.threads) {
    if (thread->spin && !thread->spin->wait.files.empty()) wake(*thread);
  }
}

void Scheduler::activity() {
  while (!awaiting_activity_.empty()) wake(*awaiting_activity_.begin()->second);
  if (spinning_.empty()) return;
  for (const auto& [number, thread] : std::map(spinning_)) {
    if (thread->spin->inputs.changed(thread->tracee.memory())) wake(*thread);
  }
}

void Scheduler::settle() {
  host_.signals.settle();
  host_.worker.watcher.dispatch();
  if (!std::exchange(unlocked_, false)) return;
  host_.worker.retry_locks();
  if (host_.worker.on_unlock) host_.worker.on_unlock();
}

// The time until another thread of the host has its next turn, as far as timers tell.
Duration Scheduler::until_next_timer(const Thread& thread) const {
  // What a thread does on waking takes it a few turns.
  if (last_sleeper_.first != thread.guest_tid && host_.now() - last_sleeper_.second < kSliceAmongOthers)
    return {};
  Duration least = Duration::max();
  for (const auto& [pid, process] : host_.processes.all()) {
    least = std::min(least, process->timers.least_slack(false));
    for (const auto& other : process->threads) {
      if (other.get() == &thread) continue;
      if (other->timer.pending()) least = std::min(least, other->timer.time() - host_.now());
    }
  }
  return least;
}

bool Scheduler::is_contested(const Thread& thread) const {
  return host_.model.running() > 0 || until_next_timer(thread) != Duration::max();
}

bool Scheduler::is_measured(const Thread& thread) const {
  return host_.worker.settings.cpu == CpuMode::measured || thread.switched_by_force;
}

// An alarm costs more than most turns, so it is set only where a long computation could overrun a timer.
bool Scheduler::must_stop_on_time(const Thread& thread, Duration slice) const {
  if (!is_measured(thread) || thread.ticket || thread.trapped || thread.holder) return false;
  const bool computes = thread.real_since_call > 0s || thread.switched_by_force;
  return computes && scaled(until_next_timer(thread), host_.facts().speed) < slice + kLongestOverrun;
}

Duration Scheduler::slice_for(const Thread& thread) const {
  if (!is_measured(thread)) return kSliceAlone;
  // Most turns end within microseconds, and are not worth a look at a crowded host's timers.
  if (thread.real_since_call == 0s && host_.processes.thread_count() > kCrowd) return kSliceAmongOthers;
  const Duration floor = host_.model.running() > 0 ? kSliceAmongOthers : kSliceAlone;
  const Duration slice = std::clamp(thread.real_since_call / kSliceDivisor, floor, kLongestSlice);
  const Duration until_due = std::min(until_next_timer(thread), thread.process->timers.least_slack(true));
  return std::clamp(scaled(until_due, host_.facts().speed), kShortestSlice, slice);
}

}  // namespace vgrid
