#include "coordinator/jobs/wait_report.h"

#include <fmt/format.h>

namespace vgrid {

std::vector<std::string> describe_waits(const Experiment& experiment, const std::vector<Instance>& instances,
                                        const DependencyTracker& dependencies, HostPool& hosts,
                                        const TreeFinder& tree_of) {
  std::vector<std::string> jobs;
  std::vector<std::string> services;
  for (std::size_t i = 0; i < instances.size(); ++i) {
    const Instance& instance = instances[i];
    const Task& task = *instance.task;
    if (!hosts.is_here(instance.host)) continue;
    std::vector<std::string>& lines = task.is_service() ? services : jobs;
    if (!instance.start && instance.rank == 0) {
      std::vector<std::string> awaited;
      for (const std::size_t before : task.after) {
        const Task& other = experiment.tasks[before];
        if (!dependencies.is_met(before))
          awaited.push_back(other.title() + (other.is_service() ? " to be ready" : " to end"));
      }
      if (awaited.empty()) awaited.emplace_back("its start time");
      lines.push_back(fmt::format("{} waits for {}", task.title(), fmt::join(awaited, " and ")));
    }
    if (!instance.start || instance.end) continue;
    const ProcessTree* tree = tree_of(static_cast<InstanceId>(i));
    if (!tree) {
      lines.push_back(
          fmt::format("{} on {} went down with its host", task.title(), instance.label(experiment.grid)));
      continue;
    }
    const std::string who = fmt::format("{} on {}", task.title(), instance.label(experiment.grid));
    if (task.is_service() && !instance.ready) {
      lines.push_back(task.ready_port
                          ? fmt::format("{} has not opened port {}", who, *task.ready_port)
                          : fmt::format("{} has not printed {:?}", who, task.ready_log.value_or("")));
    }
    for (const std::string& thread : hosts[instance.host].describe(*tree)) {
      lines.push_back(fmt::format("{}: {}", who, thread));
    }
  }
  jobs.insert(jobs.end(), services.begin(), services.end());
  return jobs;
}

}  // namespace vgrid
