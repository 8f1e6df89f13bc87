// The single times at which an event happens, with all that is drawn for each. They depend only on the seed
// and on the event's place in the file.
#pragma once

#include "core/random.h"
#include "grid/script.h"

namespace vgrid {

class Occurrences {
 public:
  /// The event must outlive this.
  Occurrences(const Event& event, std::uint64_t seed, std::size_t number);

  /// Counted as the event's `at` is. `kNever` if none is left.
  Instant next_time() const { return next_; }
  /// The next one, as an event that happens once and draws nothing.
  Event take();

 private:
  void advance();

  const Event* event_;
  RandomStream random_;
  Instant next_;
};

}  // namespace vgrid
