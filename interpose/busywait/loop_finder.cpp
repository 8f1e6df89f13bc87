#include "interpose/busywait/loop_finder.h"

#include <algorithm>
#include <set>
#include <utility>

namespace vgrid::busywait {
namespace {

/// Adds the inputs that may differ in the next period. Returns whether there were any.
bool add_variables(std::vector<Place>& places, std::span<const Period::Output> outputs) {
  const std::size_t known = places.size();
  for (const auto& [place, initial, value, is_input, is_atomic] : outputs) {
    if (is_input && (value.term || value.bits != initial) && std::ranges::count(places, place) == 0)
      places.push_back(place);
  }
  return places.size() > known;
}

// What is computed from a variable may be one too, even if this period leaves it as it was.
std::optional<Loop> close_period(const Subject& subject, int iterations, int most_steps,
                                 std::vector<Place>& places) {
  for (;;) {
    Period period = run_period(subject, iterations, most_steps, places);
    if (!add_variables(places, period.outputs)) return Loop::of(std::move(period), subject.environment.now());
  }
}

class Finder {
 public:
  Finder(const Subject& subject, const Search& search) : subject_(subject), search_(search) {}

  // A period is likely to end where the fewest inputs have changed, as when an inner loop starts over.
  std::optional<Loop> find() {
    Expressions none;
    Emulator scout(subject_.context, subject_.memory, none);
    scout.ignore_exception_flags();
    IdleCalls calls(subject_.environment, scout, IdleCalls::Purpose::search);
    const std::uint64_t start = scout.position();
    const std::uint64_t stack = scout.stack_top();
    constexpr std::size_t kMostTies = 3;
    std::size_t fewest = Expressions::kMostVariables;
    std::vector<std::vector<Place>> tried;
    try {
      for (int iterations = 0, effort = 0; effort < search_.steps && !is_done_; ++effort) {
        calls.step();
        if (search_.is_outermost && scout.stack_top() > stack) break;
        if (scout.position() != start || scout.stack_top() != stack) continue;
        ++iterations;
        std::vector<Place> places;
        add_variables(places, outputs_of(scout, subject_.context));
        // A loop that keeps changing more memory is at work.
        if (places.size() > 2 * Expressions::kMostVariables) break;
        effort += static_cast<int>(scout.memory().entries().size() / 4) + 8;
        if (places.size() > fewest || std::ranges::count(tried, places) > 0) continue;
        if (places.size() == fewest && tried.size() >= kMostTies) continue;
        if (std::exchange(fewest, places.size()) > places.size()) tried.clear();
        tried.push_back(places);
        try_period(iterations, std::move(places));
      }
    } catch (const Halt&) {
    }
    return std::move(best_);
  }

 private:
  void try_period(int iterations, std::vector<Place> places) {
    constexpr Duration kLongEnough = 2ms;
    std::optional<Loop> loop;
    try {
      loop = close_period(subject_, iterations, search_.steps, places);
    } catch (const Halt&) {
    }
    if (!loop) return;
    const std::uint64_t multiple = loop->wanted_multiple();
    if (multiple > 1 && multiple * loop->period().steps <= static_cast<std::uint64_t>(search_.steps)) {
      try_period(iterations * static_cast<int>(multiple), std::move(places));
      if (best_) return;
    }
    if (!loop->lasts(search_.shortest)) return;
    is_done_ = !search_.prefers_outer || loop->lasts(kLongEnough);
    best_ = std::move(loop);
  }

  const Subject& subject_;
  const Search& search_;
  std::optional<Loop> best_;
  bool is_done_ = false;
};

/// Runs a period once for each way that a test of the clock has not gone yet.
class Detours {
 public:
  Detours(const Subject& subject, const Period& period) : subject_(subject), iterations_(period.iterations) {
    for (const Period::Variable& variable : period.variables) places_.push_back(variable.place);
  }

  std::optional<Loop> ignore() {
    while (explore()) {
    }
    std::optional<Loop> plain;
    for (Period& path : paths_) {
      if (!std::ranges::all_of(path.outputs, [&](const auto& output) { return is_harmless(path, output); }) ||
          (plain && !ends_alike(plain->period(), path)))
        return std::nullopt;
      auto loop = Loop::of(std::move(path), subject_.environment.now());
      // A test of a single reading of the clock makes the loop act at set times, and not after a set
      // interval. So on the plain path it must be proved never to change.
      if (loop) loop->drop_timed_guards(stored_times_, plain.has_value());
      if (!loop || !loop->prove_endless()) return std::nullopt;
      if (plain) plain->add_inputs(loop->period());
      if (!plain) plain = std::move(loop);
    }
    return plain;
  }

 private:
  bool is_timed(const Period& path, Term term) const {
    return path.expressions[term].is_timed(stored_times_);
  }

  /// Returns true if it has found more variables, and must start again to follow them.
  bool explore() {
    constexpr std::size_t kMostPaths = 32;
    constexpr int kMostSteps = 100'000;
    paths_.clear();
    std::set<std::pair<std::uint64_t, bool>> taken;
    std::vector<std::vector<std::size_t>> plans{{}};
    for (std::size_t next = 0; next < plans.size(); ++next) {
      if (next == kMostPaths) throw Halt();
      const Period& path =
          paths_.emplace_back(run_period(subject_, iterations_, kMostSteps, places_, plans[next]));
      if (add_variables(places_, path.outputs) || find_stored_times(path)) return true;
      for (std::size_t i = plans[next].empty() ? 0 : plans[next].back() + 1; i < path.guards.size(); ++i) {
        const auto& [term, value, branch] = path.guards[i];
        if (!is_timed(path, term)) continue;
        if (branch == 0) throw Halt();
        taken.emplace(branch, value);
        if (taken.emplace(branch, !value).second) plans.emplace_back(std::vector(plans[next])).push_back(i);
      }
    }
    return false;
  }

  bool find_stored_times(const Period& path) {
    const std::uint64_t known = stored_times_;
    for (std::size_t i = 0; i < path.variables.size(); ++i) {
      if (is_timed(path, path.variables[i].next.term)) stored_times_ |= 1ULL << i;
    }
    return stored_times_ != known;
  }

  /// A stored time must not be worked out from an earlier one, as a sum or a maximum is.
  bool is_harmless(const Period& path, const Period::Output& output) const {
    const Expressions::Node& node = path.expressions[output.value.term];
    const bool is_unchanged = node.op == Op::variable && path.variables[node.value].place == output.place;
    return !output.is_input || is_unchanged || (node.variables & stored_times_) == 0;
  }

  bool ends_alike(const Period& plain, const Period& detour) const {
    constexpr std::uint64_t kDeepestStack = 16384;
    for (std::size_t i = 0; i < plain.variables.size(); ++i) {
      if ((stored_times_ >> i & 1) == 0 && plain.variables[i].next.bits != detour.variables[i].next.bits)
        return false;
    }
    return std::ranges::all_of(detour.outputs, [&](const Period::Output& output) {
      const bool is_scratch =
          !output.place.is_memory || plain.outermost_stack - output.place.at < kDeepestStack;
      if (is_scratch || is_timed(detour, output.value.term)) return true;
      const auto same = std::ranges::find(plain.outputs, output.place, &Period::Output::place);
      return output.value.bits == (same == plain.outputs.end() ? output.initial : same->value.bits);
    });
  }

  const Subject& subject_;
  int iterations_;
  std::vector<Place> places_;
  std::uint64_t stored_times_ = 0;
  /// The first is the plain path, which takes no detour.
  std::vector<Period> paths_;
};

/// Runs the thread on until `is_there` holds, for at most `most_steps`.
template <class Test>
bool run_until(const Subject& subject, int most_steps, Test is_there) {
  Expressions none;
  Emulator emulator(subject.context, subject.memory, none);
  emulator.ignore_exception_flags();
  for (int steps = 0; steps < most_steps; ++steps) {
    if (is_there(emulator)) return emulator.commit();
    if (emulator.step() != Emulator::Need::nothing) break;
  }
  return false;
}

}  // namespace

std::optional<Loop> find_loop(const Subject& subject, const Search& search) {
  return Finder(subject, search).find();
}

std::optional<Loop> ignore_detours(const Subject& subject, const Loop& loop) {
  try {
    return Detours(subject, loop.period()).ignore();
  } catch (const Halt&) {
    return std::nullopt;
  }
}

bool move_to_head(const Subject& subject, const Loop& loop) {
  const Period& period = loop.period();
  Expressions none;
  Emulator emulator(subject.context, subject.memory, none);
  emulator.ignore_exception_flags();
  IdleCalls calls(subject.environment, emulator, IdleCalls::Purpose::execution);
  try {
    for (int steps = 0; steps < period.steps; ++steps) {
      if (emulator.position() == period.back_edge && emulator.stack_top() == period.outermost_stack)
        return steps > 0 && emulator.commit();
      calls.step();
    }
  } catch (const Halt&) {
  }
  return false;
}

void skip_periods(const Subject& subject, const Loop& loop, Loop::Progress progress) {
  if (progress.by_work == 0) return;
  Expressions none;
  Emulator writer(subject.context, subject.memory, none);
  const std::vector<std::uint64_t> values = loop.outputs_after(progress);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Place& place = loop.period().outputs[i].place;
    place.is_memory ? writer.memory().store(place.at, place.size, {values[i]})
                    : writer.set(place.at, {values[i]});
  }
  writer.commit();
}

std::optional<Loop> move_to_repeatable_state(const Subject& subject, const Loop& loop, const Search& search) {
  // Which registers hold counters depends on the place in the loop, so that is settled first.
  std::uint64_t lowest = UINT64_MAX;
  run_until(subject, loop.period().steps, [&](Emulator& emulator) {
    lowest = std::min(lowest, emulator.position());
    return false;
  });
  if (!run_until(subject, loop.period().steps,
                 [&](Emulator& emulator) { return emulator.position() == lowest; }))
    return std::nullopt;
  auto settled = find_loop(subject, search);
  const auto counter = settled ? settled->main_counter() : std::nullopt;
  if (!counter) return std::nullopt;
  const auto distance = [&](std::uint64_t value) {
    return cut(counter->step > 0 ? ~value : value, std::min<std::size_t>(counter->size, 4));
  };
  const std::uint64_t periods = distance(counter->value) / std::abs(counter->step);
  settled->prove(periods + 2);
  if (settled->proved() < periods + 2) return std::nullopt;
  skip_periods(subject, *settled, {periods, periods});
  std::uint64_t last = UINT64_MAX;
  const bool has_passed = run_until(subject, 2 * settled->period().steps, [&](Emulator& emulator) {
    if (emulator.position() != lowest) return false;
    const auto& [at, size, is_memory] = counter->place;
    const std::uint64_t left =
        distance((is_memory ? emulator.memory().peek(at, size) : emulator.peek(at)).bits);
    return left > std::exchange(last, left);
  });
  return has_passed ? find_loop(subject, search) : std::nullopt;
}

}  // namespace vgrid::busywait
