// `vgrid replay`.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/run_flags.h"
#include "cli/running.h"
#include "core/fd.h"
#include "core/quantity.h"
#include "core/text.h"
#include "core/version.h"
#include "grid/directory.h"
#include "report/summary.h"
#include "report/terminal_text.h"

namespace vgrid {
namespace {

struct Original {
  std::string fingerprint;
  std::int64_t workers;
};

Original check_replayable(const std::filesystem::path& folder) {
  auto summary = nlohmann::json::parse(read_file(folder / "summary.json").value_or(""), nullptr, false);
  if (!summary.is_object() || !summary["fingerprint"].is_string())
    throw InputError(folder.string() + " is not the results folder of a run, as it has no summary.json");
  // A run from before there were records could only be repeatable.
  const nlohmann::json& reasons =
      summary[summary.contains("replayable") ? "not_replayable_because" : "not_repeatable_because"];
  if (reasons.is_array() && !reasons.empty() && reasons[0].is_string())
    throw InputError(
        fmt::format("{} cannot be replayed: {}", folder.string(), printable(reasons[0].get<std::string>())));
  if (summary["version"] != version())
    fmt::print(stderr, "vgrid: warning: the run was made by vgrid {}, whose models may differ\n",
               printable(summary["version"].dump()));
  return {summary["fingerprint"], std::max<std::int64_t>(std::ssize(summary["workers"]), 1)};
}

// The flow model's times depend on how the grid is spread.
void keep_workers_of_flow_run(const Original& original, bool can_spread, WorkerArguments& asked) {
  const bool is_chosen = asked.count || asked.is_automatic || asked.hostfile;
  if (can_spread && !is_chosen) {
    if (original.workers > 1) asked.count = original.workers;
  } else if (asked.is_automatic ||
             asked.count.value_or(asked.hostfile ? original.workers : 1) != original.workers) {
    fmt::print(
        stderr,
        "vgrid: warning: the run had {} in the flow model, and may go another way on any other number\n",
        counted(original.workers, "worker"));
  }
}

int look_inside(Experiment& experiment, const ReplayArguments& asked, const RunArguments& arguments,
                RunOptions options) {
  int shell_status = kMachineFailed;
  try {
    options.until = Instant(parse_duration(asked.until.value()));
  } catch (const InputError& error) {
    throw InputError(fmt::format("--until: {}", error.what()));
  }
  if (asked.shell) options.shell = Directory(experiment.grid).host(*asked.shell);
  options.shell_status = &shell_status;
  const Finished run = run_alone(experiment, arguments, options);
  if (run.report.machine_failed || run.report.status != RunReport::Status::interrupted ||
      run.report.end < options.until) {
    if (!run.report.machine_failed)
      fmt::print(stderr, "vgrid: the run ended at {:.6f} s, before --until\n", to_seconds(run.report.end));
    return asked.shell && !run.report.machine_failed ? shell_status : conclude(run);
  }
  if (asked.shell) return shell_status;
  fmt::print("{}Results are in {}\n", failure_text(run.report, nullptr), run.folder->path().string());
  return kSucceeded;
}

}  // namespace

int replay_command(const ReplayArguments& asked, RunArguments arguments) {
  const Original original = check_replayable(asked.folder);
  read_run_flags(asked.folder, arguments);
  RunOptions options;
  if (std::exchange(arguments.records, false))
    options.replayed = std::filesystem::absolute(asked.folder / kRecordFolder);
  Experiment experiment = ExperimentArguments{asked.folder / "resolved.yaml"}.load();
  experiment.is_recorded = options.replayed.has_value();
  experiment.time.pace.reset();
  if (!experiment.must_repeat()) throw InputError(asked.folder.string() + " has lost its record/");
  if (experiment.network == NetworkModel::flow)
    keep_workers_of_flow_run(original, !asked.until, arguments.workers);
  if (asked.until) return look_inside(experiment, asked, arguments, options);
  const Finished run = run_on_workers(
      experiment, [] {}, arguments, options);
  if (run.report.machine_failed || run.report.status == RunReport::Status::interrupted) return conclude(run);
  if (run.fingerprint != original.fingerprint) {
    throw MachineError(fmt::format(
        "the replay has the fingerprint {}, and the run had {}. A program or an input has "
        "changed; compare {} with {}",
        run.fingerprint, original.fingerprint, run.folder->path().string(), asked.folder.string()));
  }
  // The replay is then a record too.
  if (options.replayed) {
    using enum std::filesystem::copy_options;
    std::filesystem::copy(*options.replayed, run.folder->path() / kRecordFolder,
                          recursive | overwrite_existing);
  }
  if (!arguments.quiet) {
    print_results(experiment, run);
    fmt::print("The replay has the run's fingerprint, {}.\n", run.fingerprint);
  }
  return conclude(run);
}

}  // namespace vgrid
