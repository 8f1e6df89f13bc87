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
  std::vector<std::string> waiting;
  Instant end{};
  Duration wall_time{};
  std::vector<Instance> instances;
  /// Empty for a run in one process.
  std::vector<WorkerReport> workers;
  Duration lookahead{};
};

const char* to_text(RunReport::Status status);

}  // namespace vgrid
