// What the commands that run an experiment have in common.
#pragma once

#include "cli/commands.h"
#include "coordinator/run/run.h"
#include "report/consumption.h"
#include "report/metrics.h"
#include "report/real_time.h"

namespace vgrid {

struct Finished {
  RunReport report;
  std::optional<ResultsFolder> folder;
  std::vector<MetricValue> metrics;
  Consumption::Use consumed;
  /// Unset if nothing was recorded.
  std::optional<RealTimeUse> real_time;
  std::string fingerprint;
};

/// Runs the experiment on one worker, and writes its results. `options` has what `arguments` does not say.
Finished run_alone(Experiment& experiment, const RunArguments& arguments, RunOptions options);
/// The same on the workers that the arguments or a batch job ask for. `load` fills in `experiment`, and is
/// called only once a batch job's other ranks can be shut down.
Finished run_on_workers(Experiment& experiment, const std::function<void()>& load,
                        const RunArguments& arguments, const RunOptions& options);

/// Prints the table of jobs and the last line.
void print_results(const Experiment& experiment, const Finished& run);
/// Reports a failure, and returns the exit status.
int conclude(const Finished& run);

}  // namespace vgrid
