// Proves that a thread is spinning, by stepping it until its whole state repeats.
//
// If the registers and every byte written are as they were one cycle earlier, the thread will do the same
// for ever, unless a byte that the cycle reads is changed. So it can be parked without changing its result,
// and woken at the very time of the change. Anything less than a proof would sooner or later park a thread
// that is computing, and charge it a wrong time.
#pragma once

#include <optional>

#include "interpose/busywait/watched_memory.h"
#include "interpose/trace/tracee.h"

namespace vgrid::busywait {

struct SteppingVerdict {
  /// Set if the thread spins. It then stands at a point of its cycle that depends on the cycle alone.
  std::optional<WatchedMemory> memory;
  /// Set if something other than a step stopped the thread; the caller must deal with it.
  std::optional<Stop> stop;
  int steps = 0;
};

/// The thread must be stopped between two instructions of its own.
SteppingVerdict prove_by_stepping(const Tracee& thread, int most_steps);

}  // namespace vgrid::busywait
