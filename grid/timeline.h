// Goes through a script in order of time. At one instant traces come first, then events, then traffic, each
// in the order written.
#pragma once

#include <queue>

#include "grid/script.h"

namespace vgrid {

class Timeline {
 public:
  /// A change to targets, a signal to them, or traffic that begins or ends.
  struct Step {
    const Targets* targets = nullptr;
    const Change* change = nullptr;
    const TaskSignal* signal = nullptr;
    const Traffic* traffic = nullptr;
    bool begins = false;
    const SiteEdge* edge = nullptr;
  };

  explicit Timeline(const Script& script);

  Instant next_time() const { return due_.empty() ? kNever : due_.top().at; }
  Step take();
  /// Whether all the steps that are left repeat earlier ones.
  bool only_repeats() const { return first_times_ == 0; }

 private:
  struct Due {
    enum class Source { trace, event, traffic };
    Instant at;
    Source source;
    std::size_t item;
    /// How many steps this item has had.
    std::size_t count = 0;
    auto operator<=>(const Due&) const = default;
  };

  Step take_point(const Due& due);

  const Script& script_;
  std::priority_queue<Due, std::vector<Due>, std::greater<>> due_;
  std::size_t first_times_ = 0;
};

}  // namespace vgrid
