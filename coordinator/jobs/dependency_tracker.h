// What the jobs and services of a run have achieved, and what follows from that: who may start, and when the
// run is over. Every worker keeps one. It comes out the same in whatever order the job events are entered.
#pragma once

#include <functional>

#include "grid/run_report.h"

namespace vgrid {

/// A job has ended as expected, a service is ready, or one of them has failed.
struct JobEvent {
  Instant at;
  InstanceId instance;
  std::optional<std::string> failure;
};

class DependencyTracker {
 public:
  /// Is told when a task no longer waits for others, with the earliest time at which it may start.
  using Starter = std::function<void(std::size_t task, Instant earliest)>;

  DependencyTracker(const Experiment& experiment, const std::vector<Instance>& instances, Starter starter);

  void enter(const JobEvent& event);
  /// Is told when all of a task's instances have ended well or are ready, with the time of the last.
  std::function<void(std::size_t task, Instant at)> on_met;

  InstanceId first_instance(std::size_t task) const { return tasks_[task].first_instance; }
  bool is_met(std::size_t task) const { return tasks_[task].unmet == 0; }
  std::size_t jobs() const { return jobs_; }
  std::size_t jobs_ended() const { return jobs_ended_; }

  /// The first, unless all jobs had ended well before it.
  const JobEvent* failure() const;
  /// When the last job ended or the first failure was, or `kNever`.
  Instant end() const;

 private:
  struct TaskState {
    InstanceId first_instance{};
    /// Instances that have not yet ended well, or become ready.
    std::size_t unmet = 0;
    Instant last_met{};
    std::size_t awaited_tasks = 0;
    Instant earliest{};
    std::vector<std::size_t> followers;
  };

  const Experiment& experiment_;
  const std::vector<Instance>& instances_;
  Starter starter_;
  std::vector<TaskState> tasks_;
  std::size_t jobs_ = 0;
  std::size_t jobs_ended_ = 0;
  Instant last_job_end_{};
  std::optional<JobEvent> first_failure_;
};

}  // namespace vgrid
