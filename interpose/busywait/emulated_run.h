// Runs a thread on by emulation, from a breakpoint or the end of a wait until it waits again, makes a call,
// or is plainly at work.
//
// Such stretches take a microsecond or less, which a real turn could not measure. Here their instructions are
// counted, and every store is seen at its own time.
#pragma once

#include <functional>

#include "interpose/busywait/period.h"
#include "interpose/busywait/sync_points.h"

namespace vgrid::busywait {

struct EmulatedRun {
  enum class End {
    /// In a loop that `try_to_park` has accepted.
    parked,
    /// At a breakpoint, where other threads may have to go first.
    at_breakpoint,
    /// At a system call that it must really make.
    at_call,
    at_work,
    /// It has run for long and made idle calls, as in a loop that has no breakpoint yet.
    polling,
    /// It has repeated a loop that `try_to_park` has refused.
    in_loop,
    /// Not even the first instruction could be run.
    stuck,
  };
  End end;
  /// In nanoseconds of the machine's core.
  double cost = 0;
  double cost_of_calls = 0;
  /// The first word of memory that it used.
  std::uint64_t first_word = 0;
  /// It has been in a waiting loop, whether or not it had to wait.
  bool has_met_loop = false;
};

struct RunTerms {
  /// It has just been woken in the loop that it is in.
  bool was_woken;
  /// How many threads its process has. To start or end parallel work takes some instructions for each, so
  /// more are emulated.
  std::size_t threads;
  /// Is called at each loop with a breakpoint, with the cost so far, once the context and memory are up to
  /// date.
  std::function<bool(double cost)> try_to_park;
};

/// Leaves the context changed, but not stored.
EmulatedRun run_by_emulation(const Subject& subject, SyncPoints& points, const RunTerms& terms);

/// The words that the thread may wait on next, the likeliest first. This changes nothing.
std::vector<std::uint64_t> words_awaited_next(const Subject& subject, SyncPoints& points);

}  // namespace vgrid::busywait
