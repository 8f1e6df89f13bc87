// A place within a waiting loop, described so that a replay can bring the thread there again.
//
// A slice ends after a number of iterations that nothing has counted. But the iterations differ only in what
// the loop itself writes. So the replay stops the thread in the first one, and then gives it those values.
#pragma once

#include "interpose/busywait/loop.h"
#include "interpose/busywait/watched_memory.h"

namespace vgrid::busywait {

struct LoopPoint {
  struct Value {
    Place place;
    std::uint64_t bits;
    /// Of the bits that count.
    std::uint64_t mask = ~0ULL;
  };

  /// For a thread that stands at the start of this period.
  static LoopPoint of(const Period& period, Context& context);
  /// For one in a loop that comes back to the very same state, and uses this memory.
  static LoopPoint of(const WatchedMemory& memory, Context& context);

  /// Whether a thread that is at `position` is in the same wait. If so, it is moved on to this point.
  bool move_there(Context& context, MemoryCache& memory) const;

  std::uint64_t position = 0;
  /// What is the same in every iteration, and what the loop had written.
  std::vector<Value> steady;
  std::vector<Value> written;
};

}  // namespace vgrid::busywait
