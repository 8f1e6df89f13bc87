// Proves that a thread is spinning, by stepping it until its whole state repeats.
//
// If the registers and every byte written are as they were one cycle earlier, the thread will do the same
// for ever, unless a byte that the cycle reads is changed. So it can be parked without changing its result,
// and woken at the very time of the change. Anything less than a proof would sooner or later park a thread
// that is computing, and charge it a wrong time.
#pragma once

#include <optional>
#include <vector>

#include "interpose/gate/tracee.h"

namespace vgrid {

/// The memory that a spin depends on.
class SpinInputs {
 public:
  /// `spans` are in order of address.
  SpinInputs(const GuestMemory& memory, const std::vector<GuestSpan>& spans);
  bool changed(const GuestMemory& memory) const;

 private:
  /// Empty if some of it is no longer mapped.
  std::string read(const GuestMemory& memory) const;

  /// Each read of another process costs a look-up of its page, so neighbours are read together.
  std::vector<GuestSpan> stretches_;
  std::size_t size_ = 0;
  /// The offset and size of each span in the stretches.
  std::vector<std::pair<std::size_t, std::size_t>> parts_;
  std::string bytes_;
};

struct SpinVerdict {
  /// Set if the thread spins. It then stands at a point of its cycle that depends on the cycle alone.
  std::optional<SpinInputs> inputs;
  /// Set if something other than a step stopped the thread; the caller must deal with it.
  std::optional<Stop> stop;
  int steps = 0;
};

/// The thread must be stopped between two instructions of its own.
SpinVerdict prove_spin(const Tracee& thread, int most_steps);

}  // namespace vgrid
