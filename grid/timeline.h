// Goes through a script in order of time. At one instant traces come first, then the ends of events that have
// a `for`, then events, and then traffic, each in the order written.
#pragma once

#include <deque>
#include <queue>

#include "grid/occurrences.h"
#include "grid/passing_changes.h"

namespace vgrid {

class Timeline {
 public:
  /// A change to targets, an action on them, a partition, or traffic that begins or ends. It may also be none
  /// of these. All but the traffic lasts only until the next `take`.
  struct Step {
    const Targets* targets = nullptr;
    const Change* change = nullptr;
    const TaskAction* action = nullptr;
    const Traffic* traffic = nullptr;
    bool begins = false;
    const SiteEdge* edge = nullptr;
    /// All that hold from now on.
    const std::vector<HostPartition>* partitions = nullptr;
    /// The event that happens with this step, as one that happens once, at this time.
    const Event* event = nullptr;
  };

  /// `script` is the experiment's own, or one for the same grid.
  Timeline(const Experiment& experiment, const Script& script);

  /// A job has ended or a service is ready. What follows from it comes at least one `control_delay` later.
  void meet(std::size_t task, Instant at);
  /// An event of a guest's, whose `at` counts from `now`.
  void add(Event event, Instant now);

  Instant next_time() const { return !undoing_.empty() ? now_ : due_.empty() ? kNever : due_.top().at; }
  Step take();
  /// Whether all the steps that are left repeat earlier ones.
  bool only_repeats() const { return first_times_ == 0 && undoing_.empty(); }

 private:
  struct Due {
    enum class Source { trace, end_of_event, event, traffic };
    Instant at;
    Source source;
    std::size_t item;
    /// How many steps this item has had.
    std::size_t count = 0;
    auto operator<=>(const Due&) const = default;
  };
  struct Plan {
    Event event;
    std::optional<Occurrences> occurrences;
    /// What its times count from, and how many of its `after` are still to come.
    Instant origin{};
    std::size_t awaited = 0;
  };

  void plan(Event event, Instant origin);
  void plan_next(std::size_t item, std::size_t count);
  Step take_point(const Due& due);
  Step begin_event(const Due& due);
  Step end_event(const Due& due);
  Step show_partitions();
  Step take_undoing();

  const Script& script_;
  std::uint64_t seed_;
  Duration control_delay_;
  std::priority_queue<Due, std::vector<Due>, std::greater<>> due_;
  std::size_t first_times_ = 0;
  Instant now_{};
  std::deque<Plan> plans_;
  PassingChanges passing_changes_;
  /// The events that will be taken back, by their plan and count.
  std::map<std::pair<std::size_t, std::size_t>, Event> passing_;
  std::optional<HostPartition> lasting_partition_;
  std::deque<std::pair<Targets, Change>> undoing_;
  // What the last step points to.
  Event current_;
  std::vector<HostPartition> partitions_;
};

}  // namespace vgrid
