// Finds out whether a thread that keeps polling is only waiting, and until when.
//
// MPI ranks never block. They poll descriptors, shared memory and the clock, millions of times a second. So
// do programs that work between their polls, and to park one of those would charge it a wrong time. To tell
// them apart, the thread's next instructions are rehearsed on a copy. It waits if it comes back to where it
// is, with all as it was but for:
// - values computed from the clock;
// - counters of which only a few low bits are ever looked at, once those bits are back too.
// A rehearsal can be given any time, so bisection finds the loop's deadline, if it has one.
#pragma once

#include <optional>

#include <set>
#include "interpose/rehearsal/idle_calls.h"

namespace vgrid::rehearsal {

/// What a waiting loop was seen to depend on.
struct Waiting {
  std::vector<GuestSpan> inputs;
  /// Those of its inputs that are neither the clock's nor counters.
  std::vector<GuestSpan> steady_memory;
  std::bitset<kComparable> steady_registers;
  /// It keeps a time that it works out from its earlier self, such as the time that is left.
  bool accumulates_time;
  std::vector<pollfd> polled;
  /// The loop does not end by itself before this time.
  Instant until;
  int steps;
};

/// Rehearses one thread, which is stopped between two instructions of its own.
class Stage {
 public:
  /// `nap` is how long each round must sleep. `borrower` is given the descriptors that are polled.
  Stage(const Snapshot& start, Call& borrower, Duration nap)
      : start_(start), borrower_(borrower), nap_(nap), memory_(borrower.memory()) {}

  /// Nothing if the thread, resumed at `time`, would do more than wait, or if `steps` do not tell.
  std::optional<Waiting> rehearse(Instant time, int steps);
  /// The same for the latest time up to `horizon` at which it would still wait.
  std::optional<Waiting> rehearse_until(Instant horizon, int steps);

 private:
  std::optional<Waiting> run(Instant time, int most_steps);
  bool find_counters(const std::vector<ShadowMemory::Change>& changes);
  bool find_stored_times(Processor& processor);
  bool accumulates_time(Processor& processor);
  bool is_as_at_start(const Processor& processor, const std::vector<ShadowMemory::Change>& changes);

  const Snapshot& start_;
  Call& borrower_;
  Duration nap_;
  ShadowMemory memory_;
  Decoder decoder_{memory_};
  /// The addresses of 32-bit words.
  std::vector<std::uint64_t> counters_;
  std::set<std::uint64_t> stored_times_;
  std::bitset<kComparable> times_in_registers_;
  bool has_read_the_clock_ = false;
};

/// A shorter wait is not worth parking for.
constexpr Duration kShortestGain = 20us;

}  // namespace vgrid::rehearsal
