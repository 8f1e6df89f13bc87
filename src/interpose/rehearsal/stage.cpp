#include "interpose/rehearsal/stage.h"

#include <algorithm>

namespace vgrid::rehearsal {
namespace {

/// The stack below its top is taken for dead only so far, as a small one may have other memory beneath it.
constexpr std::uint64_t kDeadStack = 16384;
/// A loop with more is keeping a record of its readings.
constexpr std::size_t kMostStoredTimes = 64;
constexpr std::size_t kMostComparedInStep = 256;

}  // namespace

// A loop that would have ended by some time is taken to end at any later time too.
std::optional<Waiting> Stage::rehearse_until(Instant horizon, int steps) {
  constexpr Duration kPrecision = 1us;
  auto waiting = rehearse(horizon, steps);
  if (waiting || !has_read_the_clock_) return waiting;
  waiting = rehearse(borrower_.now() + kShortestGain, steps);
  for (Instant too_late = horizon; waiting && too_late - waiting->until > kPrecision;) {
    const Instant middle = waiting->until + (too_late - waiting->until) / 2;
    if (auto later = rehearse(middle, std::min(steps, 4 * waiting->steps))) {
      waiting = std::move(later);
    } else {
      too_late = middle;
    }
  }
  return waiting;
}

std::optional<Waiting> Stage::rehearse(Instant time, int steps) {
  const std::size_t known = counters_.size();
  try {
    for (;;) {
      if (auto waiting = run(time, steps)) return waiting;
    }
  } catch (const Halt&) {
  } catch (const CallError&) {
  }
  counters_.resize(known);
  return std::nullopt;
}

// Nothing if it has found more counters or stored times, and must start again to follow them.
std::optional<Waiting> Stage::run(Instant time, int most_steps) {
  memory_.rewind();
  for (const std::uint64_t word : stored_times_) memory_.mark(word, kFromEarlierClock);
  for (std::size_t i = 0; i < counters_.size(); ++i) memory_.mark(counters_[i], counter_mark(i));
  Processor processor(start_, memory_, decoder_);
  processor.mark(times_in_registers_, kFromEarlierClock);
  IdleCalls calls(borrower_, processor, memory_, time);
  std::size_t compared = 0;
  bool has_called = false;
  for (int steps = 1, rounds = 0; steps <= most_steps; ++steps) {
    if (const Processor::Need need = processor.step(); need != Processor::Need::nothing) {
      calls.answer(need);
      has_called = true;
      has_read_the_clock_ = has_read_the_clock_ || calls.has_read_the_clock();
    }
    if (processor.position() != start_.position || processor.stack_top() != start_.values[rsp]) continue;
    if (calls.take_napped() != nap_) throw Halt();
    // Each round looks at all that has been written, which a loop that fills memory makes ever more.
    compared += memory_.bytes_written();
    if (compared > kMostComparedInStep * most_steps) throw Halt();
    const bool has_more_times = has_called && find_stored_times(processor);
    // In the first round the clock jumps, and what was worked out from its last reading looks like a counter.
    if (++rounds == 1 && !has_more_times) continue;
    const std::vector<ShadowMemory::Change> changes = memory_.changes();
    if ((rounds > 1 && find_counters(changes)) || has_more_times) return std::nullopt;
    if (is_as_at_start(processor, changes)) {
      return Waiting{memory_.inputs(true),
                     memory_.inputs(false),
                     processor.inputs_without(UINT8_MAX),
                     accumulates_time(processor),
                     calls.polled(),
                     calls.has_read_the_clock() ? time : kNever,
                     steps};
    }
  }
  throw Halt();
}

bool Stage::find_counters(const std::vector<ShadowMemory::Change>& changes) {
  const std::size_t known = counters_.size();
  for (const ShadowMemory::Change& change : changes) {
    const std::uint64_t word = change.address & ~3ULL;
    if (!change.is_input || (change.marks & ~kFromEarlierClock) != 0 ||
        std::ranges::count(counters_, word) > 0)
      continue;
    if (counters_.size() == kMostCounters) throw Halt();
    counters_.push_back(word);
  }
  return counters_.size() > known;
}

bool Stage::find_stored_times(Processor& processor) {
  const std::size_t known = stored_times_.size() + times_in_registers_.count();
  for (const std::uint64_t word : memory_.stored_times()) stored_times_.insert(word);
  times_in_registers_ |= processor.inputs_with(kFromClock);
  if (stored_times_.size() > kMostStoredTimes) throw Halt();
  return stored_times_.size() + times_in_registers_.count() > known;
}

bool Stage::accumulates_time(Processor& processor) {
  const auto is_carried = [this](std::uint64_t word) {
    return (memory_.marks_of(word) & kFromEarlierClock) != 0;
  };
  return processor.inputs_with(kFromEarlierClock).any() || std::ranges::any_of(stored_times_, is_carried);
}

bool Stage::is_as_at_start(const Processor& processor, const std::vector<ShadowMemory::Change>& changes) {
  Marks excused = kFromClock;
  for (std::size_t i = 0; i < counters_.size(); ++i) {
    // A counter that nothing looks at is a result, such as the number of rounds in a second.
    const std::uint64_t bits = processor.bits_that_matter(i);
    if (bits != 0 && bits != ~0ULL && (memory_.advance_of(counters_[i]) & bits) == 0)
      excused |= counter_mark(i);
  }
  const auto is_harmless = [&](const ShadowMemory::Change& change) {
    const bool is_dead = !change.is_input && start_.values[rsp] - change.address - 1 < kDeadStack;
    return is_dead || has_only(change.marks, excused);
  };
  return std::ranges::all_of(changes, is_harmless) && processor.is_as_at_start(excused);
}

}  // namespace vgrid::rehearsal
