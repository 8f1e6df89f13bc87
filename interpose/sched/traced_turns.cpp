#include "interpose/sched/traced_turns.h"

namespace vgrid {
namespace {

ReplacedCall describe_for_cost(const Thread& thread, int woken) {
  if (!thread.call()) return {-1};
  const Call& call = *thread.call();
  return {call.number(),          call.files().size(), call.socket_bytes,
          is_send(call.number()), call.has_slept,      woken};
}

}  // namespace

TurnResult TracedTurns::run(Thread& thread, Outcome& outcome, int cores_woken) {
  if (parts_.core.overhead_meter) parts_.core.overheads = parts_.core.overhead_meter->current();
  const bool is_at_call = thread.call() || thread.held.at_counter();
  // A thread that has woken another gets a short slice, or it could take the other's work before the other
  // has even started.
  if (cores_woken > 0) thread.brief_slice = std::max(host_.accounting().wake_latency(), kSliceAfterSpin);
  const bool is_brief = (!is_at_call || cores_woken > 0) && thread.brief_slice < Slices::kAmongOthers;
  Turn::Terms terms{.slice = is_brief ? thread.brief_slice : parts_.slices.slice_for(thread),
                    .was_at_call_entry = thread.held.at_entry() != nullptr};
  thread.brief_slice = is_brief && !is_at_call ? 2 * terms.slice : Duration::max();
  if (is_at_call) {
    const ReplacedCall call = describe_for_cost(thread, cores_woken);
    terms.calls = host_.accounting().is_measured() ? host_.accounting().cost_of_call(call) : 0s;
    const Duration copying = thread.call() ? std::exchange(thread.call()->work_done_for_it, {}) : 0s;
    if (!call.socket_bytes) terms.calls += copying;
    if (call.socket_bytes.value_or(0) > 0 && outcome.kind == Outcome::Kind::pass)
      terms.overhead = parts_.core.overheads.stand_in.of(call.sends, *call.socket_bytes) -
                       host_.worker.settings.call_costs.call;
    terms.stops_at_once = parts_.busy_waits.note_call(thread, outcome);
  }
  if (parts_.fast_path && thread.held.at_entry() && !terms.stops_at_once)
    terms.maps_pages_from = parts_.fast_path->consider(*thread.call(), outcome);
  if (terms.stops_at_once || terms.maps_pages_from) thread.tracee.interrupt();
  parts_.memory.watch(thread);
  parts_.busy_waits.prepare_for(thread);
  if (!thread.held.at_entry()) parts_.busy_waits.set_debug_registers(thread);
  if (!terms.stops_at_once && !host_.worker.settings.is_replay) prepare_measurement(thread, terms, is_brief);
  host_.worker.idle_work.erase(thread.tracee.tid());
  TurnResult result = Turn(parts_, thread, outcome, terms).run();
  run_ahead_.offer(thread, result);
  return result;
}

void TracedTurns::prepare_measurement(Thread& thread, Turn::Terms& terms, bool is_brief) {
  terms.has_alarm =
      (is_brief || parts_.slices.must_stop_on_time(thread, terms.slice)) &&
      thread.alarm.set(thread.tracee.tid(), std::max(terms.slice - thread.ran_ahead, kSliceAfterSpin));
  if (!terms.has_alarm) thread.alarm.clear();
  if (!parts_.core.overhead_meter) return;
  terms.longest = parts_.slices.longest_turn_for(thread, terms.slice);
  if (terms.has_alarm) terms.overhead += parts_.core.overheads.alarm;
  if (thread.busy_wait.calls_to_follow > 0 || (host_.model.running() > 0 && thread.shares_memory()))
    parts_.core.noise.follow_ticks();
  const auto [cold_start, spent] = parts_.core.noise.cold_start(
      thread.tracee, thread.process->pid, thread.may_stop_again && !thread.held.at_entry());
  terms.overhead += cold_start;
  thread.process->real_cpu_seen += spent;
}

}  // namespace vgrid
