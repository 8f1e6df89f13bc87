// The commands of `vgrid`. Each returns the exit status, or throws InputError or MachineError.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/errors.h"
#include "grid/experiment.h"

namespace vgrid {

/// The experiment file, and the flags that change it.
struct ExperimentArguments {
  std::string file;
  std::vector<std::string> assignments;
  std::optional<std::int64_t> seed;
  std::optional<std::string> cpu;
  std::optional<std::string> network;
  std::optional<std::string> pace;

  Experiment load() const;
  void require_jobs(const Experiment& experiment) const;
};

struct WorkerArguments {
  std::optional<std::int64_t> count;
  /// In place of a count.
  bool is_automatic = false;
  std::optional<std::string> hostfile;
};

struct RunArguments {
  ExperimentArguments experiment;
  WorkerArguments workers;
  std::optional<std::string> output;
  std::vector<std::string> captured_links;
  bool trace_calls = false;
  bool records = false;
  bool keeps_files = false;
  bool without_records = false;
  bool without_fast_path = false;
  bool without_loop_skipping = false;
  bool without_trains = false;
  bool quiet = false;
};

struct ReplayArguments {
  std::filesystem::path folder;
  std::optional<std::string> until;
  std::optional<std::string> shell;
};

struct SweepArguments {
  ExperimentArguments experiment;
  /// Each as VAR=A,B,C.
  std::vector<std::string> variations;
  /// In a search, the most.
  std::optional<std::int64_t> repeats;
  std::optional<std::string> minimized;
  std::optional<std::string> maximized;
  /// Each as METRIC <= VALUE or METRIC >= VALUE.
  std::vector<std::string> bounds;
  std::optional<std::int64_t> budget;
  std::int64_t at_once = 1;
  std::optional<std::filesystem::path> output;
  std::optional<std::filesystem::path> junit;
  bool until_failure = false;
  bool quiet = false;
};

int run_command(const RunArguments& arguments);
int replay_command(const ReplayArguments& asked, RunArguments arguments);
/// With no command, an interactive shell.
int exec_command(const RunArguments& arguments, const std::string& host,
                 const std::vector<std::string>& command);
/// `ends` is empty, or names the two ends of a path.
struct PathArguments {
  /// Two, or none.
  std::vector<std::string> ends;
  std::optional<std::uint16_t> port;
  std::string protocol = "tcp";
};
int check_command(const ExperimentArguments& arguments, const WorkerArguments& workers,
                  const PathArguments& asked, bool as_json);
int sweep_command(const SweepArguments& arguments);
int report_command(const std::filesystem::path& folder, bool as_trace);
int import_command(const std::string& file, std::optional<std::int64_t> hosts_per_site);
/// With no name, lists them.
int example_command(const std::optional<std::string>& name, const std::filesystem::path& folder);
int doctor_command();

}  // namespace vgrid
