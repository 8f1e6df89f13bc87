#include "coordinator/jobs/dependency_tracker.h"

namespace vgrid {

DependencyTracker::DependencyTracker(const Experiment& experiment, const std::vector<Instance>& instances,
                                     Starter starter)
    : experiment_(experiment),
      instances_(instances),
      starter_(std::move(starter)),
      tasks_(experiment.tasks.size()) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < tasks_.size(); ++i) {
    const Task& task = experiment.tasks[i];
    tasks_[i].first_instance = static_cast<InstanceId>(count);
    tasks_[i].unmet = task.hosts.size() * task.count;
    tasks_[i].awaited_tasks = task.after.size();
    count += tasks_[i].unmet;
    if (!task.is_service()) jobs_ += tasks_[i].unmet;
    for (const std::size_t before : task.after) tasks_[before].followers.push_back(i);
  }
}

void DependencyTracker::enter(const JobEvent& event) {
  if (event.failure) {
    if (!first_failure_ ||
        std::tie(event.at, event.instance) < std::tie(first_failure_->at, first_failure_->instance))
      first_failure_ = event;
    return;
  }
  const Task* task = instances_[index(event.instance)].task;
  if (!task->is_service()) {
    ++jobs_ended_;
    last_job_end_ = std::max(last_job_end_, event.at);
  }
  TaskState& state = tasks_[task - experiment_.tasks.data()];
  state.last_met = std::max(state.last_met, event.at);
  if (--state.unmet > 0) return;
  if (on_met) on_met(task - experiment_.tasks.data(), state.last_met);
  for (const std::size_t number : state.followers) {
    TaskState& follower = tasks_[number];
    follower.earliest = std::max(follower.earliest, later(state.last_met, experiment_.time.control_delay));
    if (--follower.awaited_tasks == 0) starter_(number, follower.earliest);
  }
}

const JobEvent* DependencyTracker::failure() const {
  return first_failure_ && (jobs_ended_ < jobs_ || first_failure_->at <= last_job_end_) ? &*first_failure_
                                                                                        : nullptr;
}

Instant DependencyTracker::end() const {
  if (const JobEvent* first = failure()) return first->at;
  return jobs_ended_ == jobs_ ? last_job_end_ : kNever;
}

}  // namespace vgrid
