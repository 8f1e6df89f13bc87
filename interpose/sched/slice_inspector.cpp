#include "interpose/sched/slice_inspector.h"

#include <algorithm>
#include <utility>

#include "interpose/busywait/stepping.h"
#include "interpose/sched/guest_environment.h"
#include "interpose/task/host_context.h"

namespace vgrid::busywait {
namespace {

// A search is given a few hundredths of the time that the thread has computed for.
int steps_to_emulate(Duration computed) {
  return static_cast<int>(std::clamp<std::int64_t>(computed / 1us, 1500, 200'000));
}
int steps_to_step(Duration computed) {
  return static_cast<int>(std::min<std::int64_t>(computed / 1ms, 20'000));
}

class Inspector {
 public:
  Inspector(HostContext& host, Thread& thread)
      : thread_(thread),
        state_(thread.busy_wait),
        points_(*thread.process->sync_points),
        context_(thread.tracee),
        memory_(points_.view(thread.tracee.tid())),
        environment_(host, thread) {}

  // Computing is free and no other thread runs, so a bounded loop will reach its bound whatever happens. It
  // is moved there at once. One that no machine could run to its end is a wait.
  Inspection inspect_repeatably(Duration computed) {
    constexpr std::uint64_t kOutOfReach = 1ULL << 40;
    const Search search{steps_to_emulate(computed), 10us, true};
    auto loop = find_loop(subject_, search);
    if (!loop) return step(steps_to_step(computed));
    if (loop->period().calls > 0) return {};
    if (!loop->main_counter()) return step(2 * loop->period().steps);
    loop->prove(kOutOfReach);
    if (loop->proved() < kOutOfReach) {
      skip_periods(subject_, *loop, {loop->proved(), loop->proved()});
      loop.reset();
    } else {
      loop = move_to_repeatable_state(subject_, *loop, search);
    }
    context_.store();
    if (loop) state_.found.emplace(std::make_shared<Loop>(std::move(*loop)), memory_);
    return {loop.has_value()};
  }

  Inspection inspect(Duration ran, std::optional<Duration> computed) {
    const auto earlier = std::exchange(state_.counting, std::nullopt);
    const bool pauses = has_just_paused();
    if (!computed && !earlier) return {.is_not_understood = pauses};
    auto found = find_loop(subject_, {steps_to_emulate(computed.value_or(0s)), 2us, !earlier});
    if (!found || found->period().naps > 0s) {
      Inspection stepped = step(steps_to_step(computed.value_or(0s)));
      stepped.is_not_understood = pauses && !stepped.waits;
      return stepped;
    }
    const auto loop = std::make_shared<Loop>(std::move(*found));
    const Period& period = loop->period();
    if (points_.policy.site(period.back_edge).has_shared_counter) return {.is_not_understood = true};
    if (const auto counter = period.calls == 0 ? loop->main_counter() : std::nullopt) {
      SyncPolicy::Site& site = points_.policy.site(period.back_edge);
      if (earlier && !site.cost_of_iteration)
        site.cost_of_iteration = cost_of_iteration(*earlier, *loop, ran);
      if (!site.was_released && !(site.cost_of_iteration && loop->prove_endless())) {
        state_.counting = {ParkedLoop(loop, memory_), *counter, ran};
        return {};
      }
    }
    points_.add_loop(thread_.tracee.tid(), period);
    state_.found.emplace(loop, memory_);
    return {true};
  }

  // A bounded loop with no `pause` may be a mere delay. A turn can run many of those, which a replay could
  // not tell apart. Stepping would hide a write to a watched word.
  Probe probe(std::optional<Duration> computed) {
    const bool pauses = has_just_paused();
    if (!computed && !pauses) return {};
    if (auto loop = find_loop(subject_, {steps_to_emulate(computed.value_or(0s)), 2us})) {
      if (loop->period().calls > 0 || !(pauses || loop->prove_endless())) return {};
      return {LoopPoint::of(loop->period(), context_)};
    }
    if (!computed || state_.debug_registers != DebugRegisters()) return {};
    const SteppingVerdict verdict = prove_by_stepping(thread_.tracee, steps_to_step(*computed));
    Context moved(thread_.tracee);
    return {verdict.memory ? std::optional(LoopPoint::of(*verdict.memory, moved)) : std::nullopt,
            verdict.stop};
  }

 private:
  /// An interrupt mostly comes just after the slowest instruction of a loop, which in a spin is `pause`.
  bool has_just_paused() {
    const auto code = memory_.from(context_.position() - 2);
    return code.size() >= 2 && code[0] == 0xf3 && code[1] == 0x90;
  }

  static std::optional<double> cost_of_iteration(const CountingLoop& earlier, const Loop& loop,
                                                 Duration ran) {
    const Loop::Counter now = *loop.main_counter();
    if (earlier.loop.loop()->period().back_edge != loop.period().back_edge ||
        earlier.counter.place != now.place)
      return std::nullopt;
    const double iterations =
        static_cast<double>(sign_extended(now.value - earlier.counter.value, now.size)) /
        static_cast<double>(now.step) * loop.period().iterations;
    // If the loop has been left and entered again, the result is far from what its instructions suggest.
    constexpr double kFurthest = 16;
    const double cost = static_cast<double>(ran.count()) / iterations;
    const double ratio = cost * loop.period().iterations / loop.cost();
    return ratio > 1 / kFurthest && ratio < kFurthest ? std::optional(cost) : std::nullopt;
  }

  // Stepping knows every instruction, but it cannot follow a counter or a call.
  Inspection step(int steps) {
    constexpr int kFewestSteps = 2;
    if (steps < kFewestSteps) return {};
    SteppingVerdict verdict = prove_by_stepping(thread_.tracee, steps);
    if (verdict.memory) state_.found.emplace(std::move(*verdict.memory));
    return {.waits = state_.found.has_value(), .stop = verdict.stop};
  }

  Thread& thread_;
  ThreadState& state_;
  SyncPoints& points_;
  Context context_;
  MemoryCache memory_;
  GuestEnvironment environment_;
  Subject subject_{context_, memory_, environment_};
};

}  // namespace

Inspection inspect_repeatably(HostContext& host, Thread& thread, Duration computed) {
  try {
    return Inspector(host, thread).inspect_repeatably(computed);
  } catch (const Halt&) {
    return {};
  }
}

Inspection inspect(HostContext& host, Thread& thread, Duration ran, std::optional<Duration> computed) {
  try {
    return Inspector(host, thread).inspect(ran, computed);
  } catch (const Halt&) {
    return {};
  }
}

Duration measured_effort(Duration computed) {
  constexpr Duration kFirstStretch = 32ms;
  constexpr int kThrift = 16;
  return std::min(computed, kFirstStretch + (computed - kFirstStretch) / kThrift);
}

Probe probe_for_wait(HostContext& host, Thread& thread, std::optional<Duration> computed) {
  try {
    return Inspector(host, thread).probe(computed);
  } catch (const Halt&) {
    return {};
  }
}

}  // namespace vgrid::busywait
