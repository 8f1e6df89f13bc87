#include "coordinator/ledger.h"

namespace vgrid {

Ledger::Ledger(const Experiment& experiment, const std::vector<Instance>& instances, Starter starter)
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

void Ledger::enter(const Notice& notice) {
  if (notice.failure) {
    if (!first_failure_ ||
        std::tie(notice.at, notice.instance) < std::tie(first_failure_->at, first_failure_->instance))
      first_failure_ = notice;
    return;
  }
  const Task* task = instances_[index(notice.instance)].task;
  if (!task->is_service()) {
    ++jobs_ended_;
    last_job_end_ = std::max(last_job_end_, notice.at);
  }
  TaskState& state = tasks_[task - experiment_.tasks.data()];
  state.last_met = std::max(state.last_met, notice.at);
  if (--state.unmet > 0) return;
  for (const std::size_t number : state.followers) {
    TaskState& follower = tasks_[number];
    follower.earliest = std::max(follower.earliest, later(state.last_met, experiment_.time.control_delay));
    if (--follower.awaited_tasks == 0) starter_(number, follower.earliest);
  }
}

const Notice* Ledger::failure() const {
  return first_failure_ && (jobs_ended_ < jobs_ || first_failure_->at <= last_job_end_) ? &*first_failure_
                                                                                        : nullptr;
}

Instant Ledger::end() const {
  if (const Notice* first = failure()) return first->at;
  return jobs_ended_ == jobs_ ? last_job_end_ : kNever;
}

}  // namespace vgrid
