// Runs an experiment from start to end.
#pragma once

#include <functional>

#include "grid/run_report.h"
#include "netsim/network.h"

namespace vgrid {

struct RunProgress {
  Instant now;
  Duration wall_time;
  std::size_t jobs_ended;
  std::size_t jobs;
};

struct RunOptions {
  /// The folder that keeps /grid/work and /grid/shared.
  std::optional<std::filesystem::path> results;
  /// What hosts see under /grid/setup.
  StepFolders steps;
  Captures captures;
  /// Called a few times each real second.
  std::function<void(const RunProgress&)> progress;
  /// Takes a line for each intercepted call.
  std::function<void(HostId, Instant, const std::string&)> trace;
  /// The experiment's last job gets vgrid's own stdin, stdout and stderr.
  bool on_console = false;
};

/// Measures this machine's core if the experiment needs its flop rate and does not give it.
void calibrate(Experiment& experiment);

/// When it returns, no process of the run is left. A failure of the machine is in the report, not thrown.
RunReport run_experiment(const Experiment& experiment, Recorder& recorder, const RunOptions& options);

}  // namespace vgrid
