// The order in which services are stopped: each only after all that are `after` it, through any chain of
// jobs. Like the DependencyTracker, every worker keeps one, and it comes out the same in whatever order it is
// told.
#pragma once

#include <functional>

#include "grid/experiment.h"

namespace vgrid {

class StopOrder {
 public:
  /// Is told when all instances of a service are to be stopped.
  using Stopper = std::function<void(std::size_t task, Instant at)>;

  /// `delay` passes from a service's end to the next one's turn.
  StopOrder(const std::vector<Task>& tasks, Duration delay, Stopper stopper);

  void begin(Instant at);
  /// One of the service's instances has no process left.
  void stopped(std::size_t task, Instant at);
  /// `kNever` until all have stopped.
  Instant end() const { return tasks_left_ == 0 ? end_ : kNever; }

 private:
  struct State {
    std::size_t running_followers = 0;
    std::size_t running_instances = 0;
    /// Until its turn, when its last follower was done. Then when its own last instance was.
    Instant time{};
  };

  void take_turns(std::vector<std::size_t> due);

  const std::vector<Task>& tasks_;
  Duration delay_;
  Stopper stopper_;
  std::vector<State> states_;
  std::size_t tasks_left_;
  Instant end_{};
};

}  // namespace vgrid
