// `vgrid run`, `exec` and `shell`.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "cli/running.h"
#include "core/text.h"
#include "grid/directory.h"

namespace vgrid {
namespace {

/// Leaves the services, the jobs that provision hosts, and the jobs that these wait for.
void drop_jobs(Experiment& experiment) {
  std::vector<Task>& tasks = experiment.tasks;
  std::vector<bool> needed(tasks.size());
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    if (tasks[i].is_service() || tasks[i].provisions) open.push_back(i);
  }
  while (!open.empty()) {
    const std::size_t task = open.back();
    open.pop_back();
    if (!needed[task]) open.insert(open.end(), tasks[task].after.begin(), tasks[task].after.end());
    needed[task] = true;
  }
  const auto renumber = [&](std::vector<std::size_t>& after) {
    for (std::size_t& before : after)
      before = std::count(needed.begin(), needed.begin() + static_cast<long>(before), true);
  };
  std::vector<Task> kept;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    if (needed[i]) renumber(kept.emplace_back(tasks[i]).after);
  }
  tasks = std::move(kept);
  experiment.metrics.clear();
  std::erase_if(experiment.script.events, [&](const Event& event) {
    return (event.action && std::ranges::count(tasks, event.action->task, &Task::name) == 0) ||
           !std::ranges::all_of(event.after, [&](std::size_t task) { return needed[task]; });
  });
  for (Event& event : experiment.script.events) renumber(event.after);
}

}  // namespace

int run_command(const RunArguments& arguments) {
  Experiment experiment;
  const auto load = [&] {
    experiment = arguments.experiment.load();
    arguments.experiment.require_jobs(experiment);
    experiment.is_recorded = arguments.records;
  };
  const Finished run = run_on_workers(experiment, load, arguments, {});
  if (!arguments.quiet) print_results(experiment, run);
  return conclude(run);
}

int exec_command(const RunArguments& arguments, const std::string& host,
                 const std::vector<std::string>& command) {
  Experiment experiment = arguments.experiment.load();
  drop_jobs(experiment);
  Task task{.name = "exec",
            .hosts = {Directory(experiment.grid).host(host)},
            .arguments = command,
            .expect = std::nullopt};
  for (std::size_t i = 0; i < experiment.tasks.size(); ++i) {
    task.after.push_back(i);
    if (lower_case(experiment.tasks[i].name) == task.name) task.name += "_";
  }
  if (const char* terminal = std::getenv("TERM"); terminal && isatty(0)) task.environment["TERM"] = terminal;
  if (command.empty()) {
    task.arguments = {"/bin/bash", "-i"};
    if (!arguments.experiment.pace && !experiment.time.pace) experiment.time.pace = 1;
  }
  experiment.tasks.push_back(std::move(task));
  const Finished run = run_alone(experiment, arguments, {.on_console = true});
  if (run.report.status != RunReport::Status::ok) return conclude(run);
  const std::optional<int> exit = run.report.instances.back().exit;
  if (!exit) fmt::print(stderr, "vgrid: {} was down\n", host);
  return exit.value_or(kExperimentFailed);
}

}  // namespace vgrid
