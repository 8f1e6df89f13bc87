#include "interpose/sched/busy_waits.h"

#include <sys/syscall.h>

#include <utility>

#include "interpose/busywait/emulated_run.h"
#include "interpose/sched/guest_environment.h"
#include "interpose/task/polling.h"

namespace vgrid::busywait {
namespace {

using Next = ThreadState::Next;

constexpr int kCallsFollowed = 16;
constexpr std::size_t kBulkTransfer = 16384;
constexpr int kCallsInBulk = 6;

}  // namespace

// Only `cpu: measured` uses breakpoints. Under `cpu: fixed` computing is free, so none are needed. They would
// also make runs differ, as where a loop is first found depends on the machine.
bool BusyWaits::is_measured() const { return host_.accounting().is_measured(); }

// A thread that is parked or emulated takes no signal, so one that has a signal coming must really run.
bool BusyWaits::may_emulate(Thread& thread) const {
  return !thread.process->stopping && !signals_.must_take_signal(thread);
}

void BusyWaits::note_work(Thread& thread) {
  thread.busy_wait.polls.note_other_call();
  thread.busy_wait.memo.note_wake(false);
}

bool BusyWaits::note_call(Thread& thread, const Outcome& outcome) {
  ThreadState& state = thread.busy_wait;
  state.counting.reset();
  state.idle_timeout.reset();
  const bool has_timed_out = thread.held.at_entry() && IdleTimeouts::has_timed_out(*thread.call(), outcome);
  const bool is_idle =
      thread.held.at_counter() || (thread.held.at_entry() && was_idle(*thread.call(), outcome));
  state.is_after_timeout = has_timed_out || (state.is_after_timeout && is_idle &&
                                             !(thread.held.at_entry() && thread.call()->has_slept));
  if (has_timed_out && host_.worker.settings.skips_loops && IdleTimeouts::is_worth_search(thread)) {
    state.next = Next::search_after_timeout;
  } else if (is_idle) {
    const bool is_nap = !thread.held.at_counter() && nap_of(*thread.call()).value_or(0s) > 0s;
    if (host_.worker.settings.skips_loops && state.polls.note_idle_call(is_nap))
      state.next = is_nap ? Next::search_after_nap : Next::search;
  } else {
    note_work(thread);
  }
  // To the kernel, PTRACE_INTERRUPT is like a pending signal, which would cut many calls short. So a thread
  // is stopped for emulation only after a call that vgrid answers, or a transfer on a stand-in.
  const bool is_answered =
      thread.held.at_entry() && (outcome.kind == Outcome::Kind::answer ||
                                 (outcome.kind == Outcome::Kind::pass && thread.call()->socket_bytes));
  if (is_answered && state.next == Next::run && is_measured()) {
    const Call& call = *thread.call();
    const bool is_poll = !call.files().empty() && call.deadline() <= call.began();
    if (state.polls.note_call(is_poll, call.has_slept) && state.was_last_turn_short)
      state.calls_to_follow = kCallsFollowed;
    if (const std::size_t bytes = call.socket_bytes.value_or(0); bytes > 0)
      state.calls_in_bulk = bytes >= kBulkTransfer ? kCallsInBulk : 0;
    if (state.calls_in_bulk > 0) {
      --state.calls_in_bulk;
      state.calls_to_follow = 0;
    }
    if (state.calls_to_follow > 0 || parked.debug_registers_for(thread) != state.debug_registers)
      state.next = Next::emulate;
    state.calls_to_follow = std::max(state.calls_to_follow - 1, 0);
  }
  if (state.next != Next::run && !may_emulate(thread)) state.next = Next::run;
  return state.next != Next::run;
}

bool BusyWaits::follows(Thread& thread) {
  ThreadState& state = thread.busy_wait;
  if (state.calls_to_follow == 0) return false;
  --state.calls_to_follow;
  state.next = Next::emulate;
  return true;
}

// The end of a slice keeps a thread from running far ahead of the others, but a recorded turn has no such
// end. The others then see its writes early, and may never be found waiting for them. So after a long turn,
// vgrid looks for the places where the thread meets them, and does not rely on a wait to show those.
bool BusyWaits::note_recorded_turn(Thread& thread, Duration measured) {
  SyncPoints& points = *thread.process->sync_points;
  if (!is_measured() || measured < points.policy.least_slice() || !thread.may_meet_others()) return false;
  const pid_t tid = thread.tracee.tid();
  points.add_readers(tid);
  if (host_.model.running() == 0) return false;
  const Call* call = thread.held.at_entry() ? thread.call() : nullptr;
  if (call && call->number() == SYS_futex) {
    points.note_release(tid, call->request().return_address);
    return false;
  }
  if (thread.held.at_counter()) points.note_release(tid, Context(thread.tracee).position());
  if (!call && !thread.held.at_counter()) return false;
  if (points.policy.note_wait_not_needed()) points.refresh();
  return points.policy.take_watch_ahead();
}

void BusyWaits::watch_ahead(Thread& thread) {
  SyncPoints& points = *thread.process->sync_points;
  Context context(thread.tracee);
  if (const Call* call = thread.call()) {
    context.move_to(call->request().return_address - 2);
    context.set(rax, call->number());
  }
  MemoryCache memory = points.view(thread.tracee.tid());
  memory.prefetch(points.policy.path(context.position(), context.get(rsp)).blocks);
  GuestEnvironment environment(host_, thread);
  thread.busy_wait.next_awaited = words_awaited_next({context, memory, environment}, points);
  parked.add_approaching(thread);
}

void BusyWaits::note_release_of_counting_loop(Thread& thread) {
  std::optional<CountingLoop>& counting = thread.busy_wait.counting;
  if (!counting || !counting->loop.has_new_input(thread.tracee.memory())) return;
  SyncPoints& points = *thread.process->sync_points;
  const std::uint64_t back_edge = counting->loop.loop()->period().back_edge;
  points.policy.site(back_edge).was_released = true;
  points.policy.note_surprise();
  if (points.add_loop(thread.tracee.tid(), counting->loop.loop()->period()))
    points.note_release(thread.tracee.tid(), back_edge);
  thread.add_uncertainty({.spins = host_.at_speed(counting->last_slice)});
  counting.reset();
}

std::optional<BusyWaits::Advance> BusyWaits::advance(Thread& thread) {
  ThreadState& state = thread.busy_wait;
  note_release_of_counting_loop(thread);
  state.next_awaited.clear();
  const Next next = std::exchange(state.next, Next::run);
  auto found = std::exchange(state.found, std::nullopt);
  if (next == Next::run || !may_emulate(thread)) return std::nullopt;
  prepare_for(thread);
  Context context(thread.tracee);
  MemoryCache memory = thread.process->sync_points->view(thread.tracee.tid());
  GuestEnvironment environment(host_, thread);
  const Subject subject{context, memory, environment};
  try {
    if (next == Next::park) {
      const bool holds = found->memory().changes(thread.tracee.memory()).empty() &&
                         (!found->loop() || found->loop()->restart(subject));
      if (holds && park(thread, std::move(*found), environment)) return Advance();
    } else if (next == Next::search_after_timeout) {
      environment.let_waits_time_out();
      idle_timeouts.search(thread, subject);
      return std::nullopt;
    } else if (next == Next::search || next == Next::search_after_nap) {
      if (search(thread, subject, environment, next == Next::search_after_nap)) return Advance();
    }
  } catch (const Halt&) {
  }
  const bool is_due = next == Next::emulate || next == Next::emulate_after_wake || state.calls_to_follow > 0;
  if (!is_measured() || !is_due) return std::nullopt;
  if (next == Next::emulate_after_wake) environment.set_lag(state.lag);
  const Advance done = emulate(thread, subject, environment, next == Next::emulate_after_wake);
  context.store();
  return done;
}

bool BusyWaits::search(Thread& thread, const Subject& subject, GuestEnvironment& environment,
                       bool is_after_nap) {
  ThreadState& state = thread.busy_wait;
  const auto loop =
      state.memo.find(subject, {.steps = state.polls.begin_search(), .shortest = 20us, .may_move = true});
  subject.context.store();
  if (!loop) return false;
  const Period& period = loop->period();
  // A loop that naps gives up its core while it is parked. So it must sleep for most of its time, and its
  // process must have no CPU timer set.
  if (period.naps > 0s && (!is_after_nap || loop->length() > 2.0 * static_cast<double>(period.naps.count()) ||
                           thread.process->timers.least_slack(true) != Duration::max()))
    return false;
  if (!park(thread, ParkedLoop(loop, subject.memory), environment)) return false;
  state.polls.note_success(period.steps);
  if (is_measured() && period.naps == 0s) thread.process->sync_points->add_loop(thread.tracee.tid(), period);
  return true;
}

bool BusyWaits::park_at_site(Thread& thread, const Subject& subject, GuestEnvironment& environment,
                             double lead) {
  ThreadState& state = thread.busy_wait;
  SyncPoints& points = *thread.process->sync_points;
  const std::uint64_t position = subject.context.position();
  const int steps = points.breakpoints.has(position) ? points.policy.site(position).steps : 0;
  environment.set_lead(lead);
  const auto loop = state.memo.find(
      subject, {2 * (steps > 0 ? steps : state.memo.last_steps()) + 200, 1us, false, steps > 0});
  const bool is_parked =
      loop && loop->period().naps == 0s && park(thread, ParkedLoop(loop, subject.memory), environment);
  environment.set_lead(0);
  return is_parked;
}

bool BusyWaits::park_on_arrival(Thread& thread, Duration time) {
  ThreadState& state = thread.busy_wait;
  if (!state.ran_before_breakpoint || !may_emulate(thread)) return false;
  SyncPoints& points = *thread.process->sync_points;
  Context context(thread.tracee);
  const bool is_in_loop =
      points.breakpoints.has(context.position()) && points.policy.site(context.position()).is_loop;
  // In a recorded run, a loop's reader stops a thread before the loop's own breakpoint can.
  const bool may_wait = is_in_loop || (host_.log && points.policy.is_reader(context.position()));
  const auto goes_on = [&] {
    if (!is_in_loop && points.policy.take_watch_ahead()) watch_ahead(thread);
    return false;
  };
  if (!may_wait) return goes_on();
  MemoryCache memory = points.view(thread.tracee.tid());
  memory.prefetch(points.policy.path(context.position(), context.get(rsp)).blocks);
  GuestEnvironment environment(host_, thread);
  const Subject subject{context, memory, environment};
  if (!park_at_site(thread, subject, environment, static_cast<double>(time.count()))) return goes_on();
  points.note_stop(thread.tracee.tid(), context.position(), SyncPolicy::Stop::useful);
  state.ran_before_breakpoint.reset();
  state.next = Next::run;
  return true;
}

BusyWaits::Advance BusyWaits::emulate(Thread& thread, const Subject& subject, GuestEnvironment& environment,
                                      bool was_woken) {
  using End = EmulatedRun::End;
  /// About what a stop costs.
  constexpr Duration kCheapAfter = 25us;
  ThreadState& state = thread.busy_wait;
  SyncPoints& points = *thread.process->sync_points;
  const std::uint64_t start = subject.context.position();
  const auto try_to_park = [&](double cost) { return park_at_site(thread, subject, environment, cost); };
  const EmulatedRun run =
      run_by_emulation(subject, points, {was_woken, thread.process->threads.size(), try_to_park});

  Advance advance{run.cost, run.cost_of_calls};
  advance.has_stayed = was_woken && run.end == End::parked && subject.context.position() == start;
  if (const auto ran = std::exchange(state.ran_before_breakpoint, std::nullopt);
      ran && points.breakpoints.has(start)) {
    advance.site = start;
    advance.worth = run.end == End::stuck    ? SyncPolicy::Stop::impossible
                    : run.end == End::parked ? SyncPolicy::Stop::useful
                    : *ran >= kCheapAfter    ? SyncPolicy::Stop::cheap
                                             : SyncPolicy::Stop::useless;
    if (run.end != End::parked && !points.policy.site(start).is_loop && points.policy.note_wait_not_needed())
      points.refresh();
    points.policy.note_use(start, run.first_word, thread.guest_tid);
  }
  if (run.end == End::in_loop)
    points.note_stop(thread.tracee.tid(), subject.context.position(), SyncPolicy::Stop::in_vain);
  if (run.end == End::polling && state.calls_to_follow > 0) {
    state.calls_to_follow /= 2;
    state.next = Next::search;
  }
  if (run.end == End::at_call && run.has_met_loop) state.calls_to_follow = kCallsFollowed;
  if (run.end == End::at_call)
    state.next_call = Request{static_cast<int>(subject.context.get(rax)), {}, subject.context.position() + 2};
  if ((run.end == End::at_breakpoint || run.end == End::in_loop) &&
      points.breakpoints.has(subject.context.position())) {
    state.next = Next::emulate;
    state.ran_before_breakpoint = 0s;
  }
  return advance;
}

void BusyWaits::conclude(Thread& thread, const Advance& advance, bool has_released) {
  if (has_released) thread.busy_wait.calls_to_follow = kCallsFollowed;
  constexpr int kMostEmptyWakes = 64;
  int& empty_wakes = thread.busy_wait.empty_wakes;
  empty_wakes = advance.has_stayed ? empty_wakes + has_released : 0;
  if (empty_wakes == kMostEmptyWakes && thread.spin->loop.has_results_in_memory()) {
    SyncPoints& points = *thread.process->sync_points;
    const std::uint64_t back_edge = thread.spin->loop.loop()->period().back_edge;
    points.policy.site(back_edge).has_shared_counter = true;
    points.note_stop(thread.tracee.tid(), back_edge, SyncPolicy::Stop::impossible);
  }
  if (!advance.site) return;
  thread.process->sync_points->note_stop(thread.tracee.tid(), *advance.site,
                                         has_released ? SyncPolicy::Stop::useful : advance.worth);
}

bool BusyWaits::park(Thread& thread, ParkedLoop loop, GuestEnvironment& environment) {
  if (!host_.worker.settings.skips_loops && loop.makes_calls()) return false;
  // One loop takes and releases a lock that the other waits for. Were both parked, the lock could stay taken
  // for ever.
  if (Thread* other = parked.find_conflict(thread, loop)) {
    host_.scheduler().wake(*other);
    return false;
  }
  Wait wait;
  if (loop.loop()) {
    const Period& period = loop.loop()->period();
    wait = calls::wait_for_any(*environment.borrower(), period.polled);
    if (wait.also != Wait::Also::nothing) return false;
    const SyncPolicy::Site& site = thread.process->sync_points->policy.site(period.back_edge);
    if (site.has_shared_counter) return false;
    if (site.cost_of_iteration && period.calls == 0)
      loop.loop()->set_cost(*site.cost_of_iteration * period.iterations);
  }
  const Duration lead = scaled(environment.now() - host_.now(), host_.rate_of(thread));
  thread.spin = Spin{std::move(loop), std::move(wait),
                     std::make_unique<Call>(std::move(*environment.borrower())), thread.cpu_time + lead};
  thread.spin->caught_up = environment.now();
  return true;
}

void BusyWaits::catch_up(Thread& thread, Instant time, bool registers_too) {
  Spin& spin = *thread.spin;
  const Duration work = scaled(thread.cpu_time_now() - spin.cpu_time_at_start, host_.facts().speed);
  const Loop::Progress progress = spin.loop.progress(time, static_cast<double>(work.count()));
  spin.caught_up = time;
  if (progress.by_work == 0) return;
  MemoryCache memory = thread.process->sync_points->view(thread.tracee.tid());
  memory.prefetch(spin.loop.written_blocks());
  std::optional<Context> context = registers_too ? std::optional(Context(thread.tracee)) : std::nullopt;
  try {
    spin.loop.catch_up(progress, memory, context ? &*context : nullptr);
  } catch (const Halt&) {
    // Its memory is gone, as it has been killed or is about to fault.
  }
  if (context) context->store();
}

void BusyWaits::prepare_for(const Thread& thread) {
  // The threads of a barrier have their turns at much the same time, so they need not each bring all the
  // others' counters up to date.
  constexpr Duration kStale = 5us;
  if (parked.empty()) return;
  for (Thread* waiter : parked.visible_to(thread)) {
    if (host_.now() - waiter->spin->caught_up >= kStale) catch_up(*waiter, host_.now(), false);
  }
}

void BusyWaits::set_debug_registers(Thread& thread) {
  if (!is_measured()) return;
  const DebugRegisters wanted = parked.debug_registers_for(thread);
  if (wanted != thread.busy_wait.debug_registers)
    thread.busy_wait.debug_registers.change(thread.tracee, wanted);
}

bool BusyWaits::unpark(Thread& thread, Instant time, bool by_itself) {
  ThreadState& state = thread.busy_wait;
  catch_up(thread, time, true);
  state.memo.note_wake(by_itself);
  if (host_.log && is_measured()) thread.process->sync_points->add_readers(thread.tracee.tid());
  const ParkedLoop& loop = thread.spin->loop;
  if (!loop.loop()) return false;
  if (is_measured() && !loop.naps()) {
    state.next = Next::emulate_after_wake;
    state.lag = by_itself ? loop.lag_at_end() : 0s;
    state.calls_to_follow = kCallsFollowed;
  }
  return loop.makes_calls() || thread.process->sync_points->breakpoints.has(loop.loop()->period().back_edge);
}

}  // namespace vgrid::busywait
