// The part of a Turn that records it under `cpu: measured`, or replays it.
//
// Without hardware counters, a replay cannot find the instruction at which a slice ended. So a recorded turn
// goes on past its slice, to a call, a breakpoint, a watched write or a waiting loop.
#include <fmt/format.h>

#include "interpose/sched/turn.h"
#include "interpose/trace/syscall_name.h"

namespace vgrid {
namespace {

constexpr std::string_view kBreakpoint = "\xcc";

/// For a RecordedTurn's `ending`.
std::string ending_text(int ending) {
  if (ending >= 0) return "called " + call_name(ending);
  return ending == -1 - static_cast<int>(TurnEnd::gone) ? "ended" : "stopped without a call";
}

}  // namespace

void Turn::begin_record() {
  const bool is_replay = host_.log->is_replay();
  record_ = host_.log->begin_turn();
  if (parts_.fast_path) parts_.fast_path->begin_timings(is_replay ? &record_.timings : nullptr);
  if (!record_.cut) return;
  const GuestMemory memory = thread_.tracee.memory();
  const GuestPtr<char> place{record_.cut->point.position};
  if (memory.read_some(place, {&sought_code_.emplace(), 1}) == 0 || !memory.patch(place, kBreakpoint))
    host_.log->report_difference(
        fmt::format("{} lacks the loop in which thread {} waited", process_.program(), thread_.guest_tid));
}

Turn::Ending Turn::finish_recorded_slice(Duration ran, bool is_due) {
  // Each end of a slice dates the writes that parked threads wait for.
  const Duration longest_slice = parts_.busy_waits.parked.empty() ? 20ms : 1ms;
  constexpr Duration kLatestSignal = 100ms;
  // A plain run would have stopped the thread several times by then.
  constexpr Duration kLongestUnseen = 5ms;
  const Duration total = used_at_last_slice_ - facts_.overhead;
  if (host_.log->is_replay()) {
    if (total > 100 * record_.charge.measured + 10s)
      host_.log->report_difference(
          fmt::format("thread {} of {} computes far longer", thread_.guest_tid, process_.program()));
  } else {
    const Duration computed = busywait::measured_effort(thread_.real_since_call);
    busywait::Probe probe;
    unmeasured([&] {
      probe = busywait::probe_for_wait(host_, thread_, is_due ? std::optional(computed) : std::nullopt);
    });
    if (probe.stop) return on_stop(*probe.stop);
    parts_.busy_waits.parked.note_writes_so_far(thread_, total);
    if (probe.point) {
      record_.cut = {std::move(*probe.point), std::min(total, ran), computed};
      return cut_in_loop();
    }
    if (total > kLongestUnseen && !process_.sync_points->policy.readers().empty() &&
        host_.model.running() > 0)
      warn_of_polling();
    const ProcessTimers& timers = process_.timers;
    const bool misses_signal =
        host_.at_speed(total) - kLatestSignal > std::min(timers.least_slack(false), timers.least_slack(true));
    if (misses_signal || must_be_switched()) {
      host_.worker.recorder.not_repeatable(fmt::format(
          "{} on {} had to be stopped between two calls, as {}", process_.program(), host_.facts().name,
          misses_signal ? "its timer was due" : "it computed for seconds while something else was due"));
      if (!misses_signal && thread_.may_meet_others()) warn_of_polling();
      host_.log->abandon();
      close_fast_path();
      return end_measured_slice(ran, is_due);
    }
  }
  result_.has_used_its_slice = false;
  ended_.reset();
  terms_.slice = std::min(2 * terms_.slice, longest_slice);
  // The alarm would go on ringing at the first slice's length.
  if (std::exchange(terms_.has_alarm, false)) thread_.alarm.clear();
  start_slice(RealClock::now());
  return go_on();
}

void Turn::warn_of_polling() const {
  host_.worker.recorder.warn(
      fmt::format("{} shares memory, and its recorded threads ran far ahead of each other. If they poll "
                  "between stretches "
                  "of work, its times are wrong. Take them from a run without --record",
                  process_.program()));
}

Turn::Ending Turn::cut_in_loop() {
  close_fast_path();
  busywait::Inspection inspection;
  unmeasured(
      [&] { inspection = busywait::inspect(host_, thread_, record_.cut->ran, record_.cut->computed); });
  note_spin(inspection, record_.cut->ran);
  return end_after(inspection);
}

// Nothing if the trap is for something else.
std::optional<Turn::Ending> Turn::on_sought_trap() {
  const busywait::LoopPoint& point = record_.cut->point;
  Registers registers(thread_.tracee);
  if (registers.raw().rip != point.position + 1 || thread_.tracee.signal_info().si_code != SI_KERNEL)
    return std::nullopt;
  registers.undo_breakpoint();
  registers.store();
  restore_handler(SIGTRAP);
  const GuestMemory memory = thread_.tracee.memory();
  memory.patch({point.position}, {&*sought_code_, 1});
  busywait::Context context(thread_.tracee);
  busywait::MemoryCache view = process_.sync_points->view(thread_.tracee.tid());
  if (point.move_there(context, view)) {
    context.store();
    sought_code_.reset();
    return cut_in_loop();
  }
  const Stop stop = thread_.tracee.step();
  memory.patch({point.position}, kBreakpoint);
  return stop.kind == Stop::Kind::signal && stop.value == SIGTRAP ? go_on() : on_stop(stop);
}

void Turn::end_record() {
  constexpr std::uint64_t kChecks = 64;
  const Call* call = result_.end == End::held && thread_.held.at_entry() ? thread_.call() : nullptr;
  const int ending = call ? call->number() : -1 - static_cast<int>(result_.end);
  std::array<std::uint64_t, 8> facts{static_cast<std::uint64_t>(thread_.guest_tid),
                                     static_cast<std::uint64_t>(host_.now().time_since_epoch().count())};
  // A call may leave its later arguments unset, or an argument's upper half.
  // The addresses of init, which a new command has until its exec, differ from run to run.
  const bool checks_arguments = call && !process_.command.empty() && !process_.has_random_addresses;
  for (std::size_t i = 0; checks_arguments && i < parts_.count_arguments(ending); ++i)
    facts.at(2 + i) = call->integer(i);
  const auto check = static_cast<int>(stable_hash(bytes_of(facts)) % kChecks);
  std::vector<std::int64_t> timings =
      parts_.fast_path ? parts_.fast_path->take_timings() : std::vector<std::int64_t>();
  std::optional<Duration>& ran_before_breakpoint = thread_.busy_wait.ran_before_breakpoint;
  if (!host_.log->is_replay()) {
    record_ = {
        ending, check, result_.charge, ran_before_breakpoint, std::move(record_.cut), std::move(timings)};
    host_.log->end_turn(record_);
  } else if (ending != record_.ending || check != record_.check || sought_code_) {
    const std::string recorded = sought_code_ ? "waited in a loop" : ending_text(record_.ending);
    host_.log->report_difference(
        fmt::format("thread {} of `{}` {}{}", thread_.guest_tid, process_.command, ending_text(ending),
                    recorded == ending_text(ending) ? " with other arguments, or at another time"
                                                    : ", where the recorded one " + recorded));
  }
  result_.charge = record_.charge;
  ran_before_breakpoint = record_.ran_before_breakpoint;
}

}  // namespace vgrid
