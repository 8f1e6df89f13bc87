#include "coordinator/jobs/stop_order.h"

namespace vgrid {

StopOrder::StopOrder(const std::vector<Task>& tasks, Duration delay, Stopper stopper)
    : tasks_(tasks),
      delay_(delay),
      stopper_(std::move(stopper)),
      states_(tasks.size()),
      tasks_left_(tasks.size()) {
  for (std::size_t task = 0; task < tasks.size(); ++task) {
    if (tasks[task].is_service())
      states_[task].running_instances = tasks[task].hosts.size() * tasks[task].count;
    for (const std::size_t before : tasks[task].after) ++states_[before].running_followers;
  }
}

void StopOrder::begin(Instant at) {
  std::vector<std::size_t> due;
  for (std::size_t task = 0; task < tasks_.size(); ++task) {
    states_[task].time = at;
    if (states_[task].running_followers == 0) due.push_back(task);
  }
  take_turns(std::move(due));
}

void StopOrder::stopped(std::size_t task, Instant at) {
  State& state = states_[task];
  state.time = std::max(state.time, later(at, delay_));
  if (--state.running_instances == 0) take_turns({task});
}

void StopOrder::take_turns(std::vector<std::size_t> due) {
  while (!due.empty()) {
    const std::size_t task = due.back();
    due.pop_back();
    const State& state = states_[task];
    if (state.running_instances > 0) {
      stopper_(task, state.time);
      continue;
    }
    --tasks_left_;
    end_ = std::max(end_, state.time);
    for (const std::size_t before : tasks_[task].after) {
      states_[before].time = std::max(states_[before].time, state.time);
      if (--states_[before].running_followers == 0) due.push_back(before);
    }
  }
}

}  // namespace vgrid
