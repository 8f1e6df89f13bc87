// Runs an experiment from start to end.
#pragma once

#include <functional>

#include "coordinator/sync/peers.h"
#include "grid/run_report.h"
#include "netsim/network.h"
#include "virtualizer/host/run_folders.h"

namespace vgrid {

/// In a results folder.
constexpr const char* kRecordFolder = "record";

struct RunProgress {
  Instant now;
  Duration wall_time;
  std::size_t jobs_ended;
  std::size_t jobs;
  const std::vector<Instance>& instances;
};

struct RunOptions {
  RunFolders folders;
  Captures captures;
  /// Called a few times each real second.
  std::function<void(const RunProgress&)> progress;
  /// Takes a line for each intercepted call.
  std::function<void(HostId, Instant, const std::string&)> trace;
  /// It serves `cpu: measured`, and is off while calls are traced.
  bool allows_fast_path = true;
  bool skips_loops = true;
  bool has_trains = true;
  /// The most spans of each series. With none, nothing is measured.
  std::size_t detail = 0;
  /// Called now and then, once the Recorder has all that has been measured.
  std::function<void(const RunReport&)> save;
  /// The experiment's last job gets vgrid's own stdin, stdout and stderr.
  bool on_console = false;
  bool keeps_files = false;
  /// The folder of the record to replay. Without it, an experiment that `is_recorded` writes one into its
  /// results.
  std::optional<std::filesystem::path> replayed;
  /// The run is broken off at this time, unless it ends before. `shell` then gets a shell, whose status is
  /// kept.
  std::optional<Instant> until;
  std::optional<HostId> shell;
  int* shell_status = nullptr;

  // For one of several workers.
  Share share;
  Peers* peers = nullptr;
  double machine_speed = 1;
};

/// Measures this machine's core if the experiment needs its flop rate and does not give it.
void calibrate(Experiment& experiment);

/// When it returns, no process of the run is left. A failure of the machine is in the report, not thrown.
RunReport run_experiment(const Experiment& experiment, Recorder& recorder, const RunOptions& options);

}  // namespace vgrid
