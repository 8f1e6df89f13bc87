// Finds out whether a thread is in a loop that only waits, by emulating its next instructions.
//
// To park a thread that works between its polls would charge it a wrong time, or change its result. So a loop
// is accepted only with a proof, and whatever is not proved is run.
#pragma once

#include "interpose/busywait/loop.h"

namespace vgrid::busywait {

/// The limits of one search for a loop.
struct Search {
  /// The most instructions to emulate.
  int steps;
  /// A loop that ends sooner is not worth parking for.
  Duration shortest;
  /// A loop that ends soon may be inside one that does not. To look for that can take all the steps.
  bool prefers_outer = false;
  /// The thread is in the loop's outermost function, so it has left the loop once that returns.
  bool is_outermost = false;
  /// The thread may be run on within its loop. The caller then stores its context.
  bool may_move = false;
};

std::optional<Loop> find_loop(const Subject& subject, const Search& search);

/// A *detour* is a branch that a loop takes whenever some time has passed since it last did, as to refresh a
/// cached time. Each detour would end the proof. But if every way that the loop's tests of the clock can go
/// leads back into it, and changes nothing but stored readings of the clock, then the loop is endless, and
/// this returns it as such.
std::optional<Loop> ignore_detours(const Subject& subject, const Loop& loop);

/// Runs the thread on to the head of its loop, where registers hold no reading of the clock. Returns whether
/// it has.
bool move_to_head(const Subject& subject, const Loop& loop);

/// Puts a stopped thread at the start of the period after `progress`. It must now be at the start of the
/// first period.
void skip_periods(const Subject& subject, const Loop& loop, Loop::Progress progress);

/// Moves a thread on in an endless loop that counts, to a state that does not depend on when it was stopped:
/// where its counter passes the next multiple of 2^32. Returns the loop from there.
std::optional<Loop> move_to_repeatable_state(const Subject& subject, const Loop& loop, const Search& search);

}  // namespace vgrid::busywait
