#include "coordinator/jobs/wait_report.h"

#include <fmt/format.h>

namespace vgrid {

std::vector<Waiter> describe_waits(const Experiment& experiment, const std::vector<Instance>& instances,
                                   const DependencyTracker& dependencies, HostPool& hosts,
                                   const TreeFinder& tree_of) {
  // To read a process's symbols takes some milliseconds.
  std::size_t stacks_left = 2000;
  std::vector<Waiter> jobs;
  std::vector<Waiter> services;
  for (std::size_t i = 0; i < instances.size(); ++i) {
    const Instance& instance = instances[i];
    const Task& task = *instance.task;
    if (!hosts.is_here(instance.host)) continue;
    std::vector<Waiter>& waiters = task.is_service() ? services : jobs;
    const auto note = [&](std::string text) { waiters.push_back({std::move(text)}); };
    if (!instance.start && instance.rank == 0) {
      std::vector<std::string> awaited;
      for (const std::size_t before : task.after) {
        const Task& other = experiment.tasks[before];
        if (!dependencies.is_met(before))
          awaited.push_back(other.title() + (other.is_service() ? " to be ready" : " to end"));
      }
      if (awaited.empty()) awaited.emplace_back("its start time");
      note(fmt::format("{} waits for {}", task.title(), fmt::join(awaited, " and ")));
    }
    if (!instance.start) continue;
    const auto [tree, check_status] = tree_of(static_cast<InstanceId>(i));
    const std::string who = fmt::format("{} on {}", task.title(), instance.label(experiment.grid));
    const auto add = [&](const ThreadReport& thread) {
      constexpr int kIdleService = 8;
      const bool is_idle_service = task.is_service() && instance.ready && !thread.has_client &&
                                   thread.kind != ThreadReport::Kind::crashed;
      waiters.push_back({fmt::format("{}: {}", who, thread.text),
                         static_cast<int>(thread.kind) + (is_idle_service ? kIdleService : 0), thread.program,
                         experiment.grid.name_of(instance.host), thread.stack});
    };
    if (tree && tree->crash) add(*tree->crash);
    if (instance.end) continue;
    if (!tree) {
      note(who + " went down with its host");
      continue;
    }
    if (!instance.ready && !task.ready_check.empty()) {
      note(who + " has not passed its `ready` command" +
           (check_status ? fmt::format(", which last gave status {}", *check_status) : ""));
    } else if (task.is_service() && !instance.ready) {
      note(task.ready_port ? fmt::format("{} has not opened port {}", who, *task.ready_port)
                           : fmt::format("{} has not printed {:?}", who, task.ready_log.value_or("")));
    }
    for (const ThreadReport& thread : hosts[instance.host].describe(*tree, stacks_left)) add(thread);
  }
  jobs.insert(jobs.end(), services.begin(), services.end());
  return jobs;
}

}  // namespace vgrid
