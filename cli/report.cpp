// `vgrid report`.
#include <fmt/format.h>

#include "cli/commands.h"
#include "core/errors.h"
#include "grid/load.h"
#include "report/database.h"
#include "report/pages.h"
#include "report/sweep/tables.h"

namespace vgrid {
namespace {

/// Writes the database of a run that has not come to its first periodic flush.
void record_grid_alone(const std::filesystem::path& path) {
  const Experiment experiment = load_experiment(path / "resolved.yaml");
  const ResultsFolder folder(experiment.grid, path);
  RunRecorder recorder(experiment, nullptr, nullptr);
  const RunReport report{
      .status = RunReport::Status::interrupted,
      .reason = "vgrid had recorded nothing but the logs when it was killed, or is still running",
      .instances = instances_of(experiment)};
  write_database({experiment, folder, report, recorder});
}

}  // namespace

int report_command(const std::filesystem::path& folder, bool as_trace) {
  std::error_code ignored;
  const auto has = [&](const char* name) { return std::filesystem::exists(folder / name, ignored); };
  if (!std::filesystem::is_directory(folder, ignored))
    throw InputError(
        fmt::format("{} is not a folder; name the results folder of a run or a sweep", folder.string()));
  if (auto plan = sweep::read_plan(folder)) {
    if (as_trace)
      throw InputError(fmt::format("--trace: {} is a sweep; name one of its runs", folder.string()));
    fmt::print("{}\n", sweep::write_tables({folder, std::move(*plan)}).string());
    return kSucceeded;
  }
  if (!has(kDatabaseName)) {
    if (!has("resolved.yaml") || !has("logs"))
      throw InputError(fmt::format("{} is not the results folder of a run or a sweep", folder.string()));
    if (has("summary.json")) {
      throw InputError(fmt::format("{} has no {}: it was removed, or the run had --no-records",
                                   folder.string(), kDatabaseName));
    }
    record_grid_alone(folder);
  }
  fmt::print("{}\n", (as_trace ? write_trace(folder) : write_run_page(folder)).string());
  return kSucceeded;
}

}  // namespace vgrid
