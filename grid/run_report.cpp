#include "grid/run_report.h"

#include <array>

namespace vgrid {

std::vector<Instance> instances_of(const Experiment& experiment) {
  std::vector<Instance> instances;
  for (const Task& task : experiment.tasks) {
    for (std::size_t rank = 0; rank < task.hosts.size() * task.count; ++rank) {
      instances.push_back({&task, task.hosts[rank / task.count], rank});
    }
  }
  return instances;
}

void credit_jobs(std::vector<Instance>& instances) {
  for (const Instance& service : instances) {
    for (const auto& [job, usage] : service.for_jobs) {
      instances[index(job)].cpu_time += usage.cpu_time;
      instances[index(job)].uncertain += usage.uncertain;
    }
  }
}

const char* to_text(RunReport::Status status) {
  constexpr std::array kNames{"ok", "failed", "timeout", "deadlock", "interrupted"};
  return kNames.at(index(status));
}

}  // namespace vgrid
