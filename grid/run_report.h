// How a run went, as plain structs.
#pragma once

#include "core/recorder.h"
#include "core/uncertainty.h"
#include "grid/experiment.h"

namespace vgrid {

/// One instance of a job or service.
struct Instance {
  const Task* task;
  HostId host;
  /// Index among its task's instances.
  std::size_t rank;

  std::optional<Instant> start;
  std::optional<Instant> ready;
  std::optional<Instant> end;
  /// Of its first process, as a shell gives it: 128 and the number for a signal.
  std::optional<int> exit;
  /// How often a service has been started again.
  int restarts = 0;
  Duration cpu_time{};
  /// In CPU time, summed over its threads.
  Uncertainty uncertain;
  /// What a service has started for jobs. `credit_jobs` adds it to theirs.
  std::map<InstanceId, Usage> for_jobs;

  /// From its start to its end, or to the run's if it has none.
  Duration elapsed(Instant run_end) const {
    return start ? std::max(end.value_or(run_end) - *start, 0ns) : 0ns;
  }
  Uncertainty uncertain_elapsed(Instant run_end) const {
    return uncertain.as_elapsed(cpu_time, elapsed(run_end));
  }

  /// "node01.uiuc", or "node01.uiuc.3" where a host has several.
  std::string label(const Grid& grid) const {
    return grid.name_of(host) + (task->count > 1 ? "." + std::to_string(rank % task->count) : "");
  }
};

/// In the order of their InstanceIds.
std::vector<Instance> instances_of(const Experiment& experiment);

/// Call it once, when all instances are complete.
void credit_jobs(std::vector<Instance>& instances);

/// A thread, or an instance that has none, as it was when the run failed.
struct Waiter {
  /// All that is known of it, on one line.
  std::string text;
  /// The less this is, the likelier it is to tell what has gone wrong.
  int remoteness = 0;
  /// For a thread.
  std::string program;
  std::string host;
  std::vector<std::string> stack;
};

/// One of several workers.
struct WorkerReport {
  std::string machine;
  std::size_t hosts = 0;
  /// Of the machine's core, against the launching machine's.
  double speed = 1;
  /// Real time, from the first window on.
  Duration running{};
  Duration waiting{};
  std::uint64_t windows = 0;
  /// Those that it has sent to other workers.
  std::uint64_t messages = 0;
};

struct RunReport {
  enum class Status { ok, failed, timeout, deadlock, interrupted };
  Status status = Status::ok;
  /// vgrid or the machine failed, not the experiment.
  bool machine_failed = false;
  /// Why it did not end well, and the instance at fault if there is one.
  std::string reason;
  std::optional<InstanceId> culprit;
  /// Who was waiting for what at that time.
  std::vector<Waiter> waiting;
  /// The first events that have happened, each as one that happens once, at its time.
  std::vector<Event> events;
  Instant end{};
  Duration wall_time{};
  std::vector<Instance> instances;
  /// Empty for a run in one process.
  std::vector<WorkerReport> workers;
  Duration lookahead{};
};

const char* to_text(RunReport::Status status);

}  // namespace vgrid
