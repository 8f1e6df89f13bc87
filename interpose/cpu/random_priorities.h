// The choices of `schedule: random`, in the manner of PCT (Burckhardt and others, 2010).
//
// Each thread has a random priority, and only the highest of those that can run takes a step. At a few random
// steps, the running thread drops below all others. A fault that needs two or three things to happen in a
// certain order is then found with a fair chance, however long the run. PCT knows a run's length beforehand,
// and vgrid does not. So the seed chooses how seldom the drops are.
#pragma once

#include <optional>

#include "core/random.h"
#include "core/units.h"

namespace vgrid {

class RandomPriorities {
 public:
  explicit RandomPriorities(RandomStream random);

  /// For a new thread. It is above every thread that has been dropped, and the same as no other.
  std::int64_t draw();
  struct Drop {
    std::int64_t priority;
    /// The thread also waits for this long, which lets other hosts and sleeping threads overtake it.
    Duration pause;
  };
  /// Call before each step.
  std::optional<Drop> step();

 private:
  RandomStream random_;
  double chance_of_drop_;
  std::int64_t drops_ = 0;
};

}  // namespace vgrid
