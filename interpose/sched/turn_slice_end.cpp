// The part of a Turn that decides what becomes of a thread whose slice is used up.
#include <fmt/format.h>

#include <algorithm>

#include "interpose/sched/turn.h"

namespace vgrid {

Turn::Ending Turn::finish_slice(Duration overhead) {
  // A stop that vgrid has asked for is reported ahead of a trap that came first.
  if (thread_.tracee.has_pending_fault()) return go_on();
  if (prolong_for_fast_call()) {
    add_overhead(overhead - core_.overheads.stop);
    return go_on();
  }
  // In a run that must repeat, where a slice ends differs from run to run, and so must change nothing.
  if (parts_.fast_path && is_fixed()) parts_.fast_path->close_fixed_clock(thread_);
  if (!host_.worker.settings.must_repeat()) close_fast_path();
  ended_ = RealClock::now();
  const Duration total = used();
  const Duration ran = total - std::exchange(used_at_last_slice_, total);
  thread_.real_since_call += ran;
  facts_.overhead += overhead - core_.overheads.stop;
  result_.has_used_its_slice = true;
  constexpr int kAlarmsDoubted = 16;
  const bool is_late = ran > 2 * terms_.slice + facts_.overhead;
  thread_.alarms_doubted = is_late ? kAlarmsDoubted : std::max(thread_.alarms_doubted - 1, 0);
  if (parts_.memory.must_end_turn(thread_)) return End::held;
  const bool is_due = thread_.real_since_call >= thread_.next_spin_check;
  if (is_due) thread_.next_spin_check = 2 * thread_.real_since_call;
  if (is_recorded()) return finish_recorded_slice(ran, is_due);
  if (accounting_.is_measured()) return end_measured_slice(ran, is_due);

  busywait::Inspection inspection;
  if (is_due)
    unmeasured([&] { inspection = busywait::inspect_repeatably(host_, thread_, thread_.real_since_call); });
  return inspection.stop || inspection.waits ? end_after(inspection) : finish_free_slice();
}

Turn::Ending Turn::end_measured_slice(Duration ran, bool is_due) {
  const Duration total = used_at_last_slice_;
  const bool overran = ran > 2 * terms_.slice && parts_.slices.is_contested(thread_);
  std::optional<Duration> effort = overran ? std::optional(ran) : std::nullopt;
  if (is_due) effort = busywait::measured_effort(thread_.real_since_call);
  const bool may_go_on = total + terms_.slice <= terms_.longest && result_.effects.empty();
  if (!effort && terms_.longest > 0s) effort = 0s;
  const Duration own = std::min(total - facts_.overhead, ran);
  busywait::Inspection inspection;
  unmeasured([&] { inspection = busywait::inspect(host_, thread_, own, effort); });
  note_spin(inspection, own);
  if (!may_go_on || in_spin_ > 0s || inspection.stop || thread_.busy_wait.counting)
    return end_after(inspection);
  ended_.reset();
  start_slice(RealClock::now());
  return go_on();
}

void Turn::note_spin(const busywait::Inspection& inspection, Duration own) {
  if (inspection.waits || inspection.is_not_understood) in_spin_ = own;
  // What it spun past its slice, because the worker got the core back late, achieved nothing.
  if (inspection.waits) facts_.overhead += std::max(own - terms_.slice, 0ns);
  result_.may_spin_unseen = inspection.is_not_understood && parts_.slices.is_contested(thread_);
}

Turn::Ending Turn::end_after(const busywait::Inspection& inspection) {
  if (inspection.stop) return on_stop(*inspection.stop);
  if (inspection.waits) thread_.busy_wait.next = busywait::ThreadState::Next::park;
  return End::held;
}

// Under `cpu: fixed` computing is free, and where a slice ends depends on the machine. So the thread just
// runs on, and nothing that it can see changes.
Turn::Ending Turn::finish_free_slice() {
  if (must_be_switched()) {
    host_.worker.recorder.not_repeatable(
        fmt::format("a thread on {} computed for seconds without a call while something else was due, and "
                    "was switched by force",
                    host_.facts().name));
    thread_.switched_by_force = true;
    thread_.real_since_call = {};
    return End::held;
  }
  terms_.slice = accounting_.slice({thread_.real_since_call});
  start_slice(RealClock::now());
  return go_on();
}

bool Turn::must_be_switched() const {
  const Worker& worker = host_.worker;
  const Instant end = std::min(worker.settings.limit, process_.tree ? process_.tree->deadline : kNever);
  return FixedAccounting::must_switch(
      {.computed = thread_.real_since_call,
       .is_host_due =
           parts_.slices.is_contested(thread_) || process_.timers.least_slack(true) != Duration::max(),
       .is_anything_due = worker.settings.has_peers || worker.events.next_time() != kNever || end != kNever,
       .until_end = scaled(end - host_.now(), host_.facts().speed)});
}

}  // namespace vgrid
