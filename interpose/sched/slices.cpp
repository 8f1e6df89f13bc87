#include "interpose/sched/slices.h"

#include <algorithm>

namespace vgrid {

void Slices::note_sleeper(const Thread& thread) { last_sleeper_ = {thread.guest_tid, host_.now()}; }

// The time until another thread of the host has its next turn, as far as timers tell.
Duration Slices::until_next_timer(const Thread& thread) const {
  // Another thread that a timer has just woken needs a few turns for what it woke to do, so it is still due.
  if (last_sleeper_.first != thread.guest_tid && host_.now() - last_sleeper_.second < kAmongOthers) return {};
  Duration least = Duration::max();
  for (const auto& [pid, process] : processes_.all()) {
    least = std::min(least, process->timers.least_slack(false));
    for (const auto& other : process->threads) {
      // A parked thread's timer mostly just has its proof carried further.
      if (other.get() == &thread || (other->spin && !other->spin->loop.has_known_end())) continue;
      if (other->timer.pending()) least = std::min(least, other->timer.time() - host_.now());
    }
  }
  return least;
}

// The same with its process's CPU timers, in time of the machine's core.
Duration Slices::until_due(const Thread& thread) const {
  return scaled(std::min(until_next_timer(thread), thread.process->timers.least_slack(true)),
                host_.facts().speed);
}

bool Slices::is_contested(const Thread& thread) const {
  return host_.model.running() > 0 || until_next_timer(thread) != Duration::max();
}

// An alarm makes each turn dearer, so it is set only where a long computation could overrun a timer, or could
// take work that other threads should have had.
bool Slices::must_stop_on_time(const Thread& thread, Duration slice) const {
  constexpr Duration kShortSlice = 500us;
  // Two ticks of the machine's scheduler.
  constexpr Duration kLongestOverrun = 8ms;
  if (!host_.accounting_for(thread).is_measured()) return false;
  if (thread.long_turns_expected > 0 && slice < kShortSlice && thread.shares_memory()) return true;
  if (thread.held.at_entry() || thread.held.at_counter() || thread.held.at_exit()) return false;
  const bool computes = thread.real_since_call > 0s || thread.switched_by_force;
  return computes && scaled(until_next_timer(thread), host_.facts().speed) < slice + kLongestOverrun;
}

// Threads that take turns on the worker's core evict each other's data from its caches, which on cores of
// their own they would not. So a long computation among others gets several slices in a row, unless someone
// may be waiting for it, or its program meets others through memory and so may poll between stretches of
// work.
Duration Slices::longest_turn_for(const Thread& thread, Duration slice) const {
  constexpr int kSlices = 8;
  constexpr Duration kLongComputation = 1ms;
  constexpr Duration kLongestTurn = 100ms;
  if (slice < kLongComputation || thread.long_turns_expected == 0 || host_.model.running() == 0 ||
      !parked_.empty() || thread.process->sync_points->has_met_others())
    return {};
  return std::min({kSlices * slice, kLongestTurn, until_due(thread)});
}

Duration Slices::foreseen_slice(const Thread& thread) const {
  const Duration slice = slice_for(thread);
  return scaled(until_due(thread), host_.rate_of(thread)) > 3 * slice ? slice : 0s;
}

Duration Slices::slice_for(const Thread& thread) const {
  const CpuAccounting& accounting = host_.accounting_for(thread);
  if (!accounting.is_measured()) return accounting.slice({});
  // Most turns end within microseconds, and are not worth a look at a crowded host's timers.
  constexpr std::size_t kCrowd = 64;
  const bool is_crowded = thread.real_since_call == 0s && processes_.thread_count() > kCrowd;
  SliceFacts facts{std::max(thread.real_since_call, thread.run_since_wait)};
  if (is_crowded || host_.model.running() > 0)
    facts.least_among_others = thread.process->sync_points->policy.least_slice();
  if (!is_crowded) facts.until_due = until_due(thread);
  return accounting.slice(facts);
}

}  // namespace vgrid
