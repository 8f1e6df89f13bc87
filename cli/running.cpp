#include "cli/running.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "cli/run_flags.h"
#include "cli/status_line.h"
#include "coordinator/cluster/controller.h"
#include "coordinator/run/cache.h"
#include "coordinator/run/machine_limits.h"
#include "coordinator/run/setup_steps.h"
#include "coordinator/sync/partitioner.h"
#include "core/errors.h"
#include "core/interrupt.h"
#include "core/text.h"
#include "grid/components/needs.h"
#include "grid/directory.h"
#include "grid/link_names.h"
#include "report/database.h"
#include "report/pages.h"
#include "report/spare_room.h"
#include "report/summary.h"
#include "virtualizer/image/unpack.h"

namespace vgrid {
namespace {

using Status = RunReport::Status;

std::string progress_text(const RunProgress& progress) {
  const double real = to_seconds(progress.wall_time);
  return fmt::format("{:.3f} s virtual, {:.1f} s real ({:.3g}x), {} of {} ended", to_seconds(progress.now),
                     real, to_seconds(progress.now) / real, progress.jobs_ended,
                     counted(progress.jobs, "job"));
}

std::vector<LinkId> links_to_capture(const Experiment& experiment, const std::vector<std::string>& names) {
  if (names.empty()) return {};
  if (experiment.network == NetworkModel::flow)
    throw InputError("--pcap: the flow model has no packets; use --network packet");
  const Directory directory(experiment.grid);
  const LinkNames known(experiment.grid, directory);
  std::vector<LinkId> links;
  try {
    for (const std::string& name : names) std::ranges::copy(known.select(name), std::back_inserter(links));
  } catch (const InputError& error) {
    throw InputError(fmt::format("--pcap: {}", error.what()));
  }
  return links;
}

/// The workers of a run that has several, or whose one is elsewhere.
struct Spread {
  cluster::Cluster& cluster;
  Partition partition;
};

/// The first such reason stands.
void blame_machine(RunReport& report, const std::string& reason) {
  if (std::exchange(report.machine_failed, true)) return;
  report.reason = report.status == Status::ok ? reason : fmt::format("{}, and {}", report.reason, reason);
  report.status = Status::failed;
}

Finished carry_out(Experiment& experiment, const RunArguments& arguments, RunOptions options,
                   const Spread* spread) {
  const bool on_console = options.on_console;
  note_interrupts();
  const std::vector<LinkId> captured = links_to_capture(experiment, arguments.captured_links);
  const auto unpack_images = [&] {
    if (spread) return;
    image::unpack_images(experiment.grid, options.folders.steps, cache_folder, [&](const Image& image) {
      if (!arguments.quiet && isatty(2))
        fmt::print(stderr, "vgrid: unpacking the image {}, which later runs reuse\n", image.text());
    });
    check_needs(experiment);
  };
  if (!spread) check_machine_limits(experiment);
  unpack_images();
  calibrate(experiment);
  Finished run;
  options.allows_fast_path = !arguments.without_fast_path;
  options.skips_loops = !arguments.without_loop_skipping;
  options.has_trains = !arguments.without_trains;
  options.keeps_files = arguments.keeps_files;
  options.folders.steps = run_setup_steps(experiment, [&](const Task& step) {
    if (!arguments.quiet && isatty(2))
      fmt::print(stderr, "vgrid: running {}, which later runs reuse\n", step.title());
  });
  unpack_images();
  if (!on_console || arguments.output || arguments.trace_calls || arguments.keeps_files || !captured.empty())
    options.folders.results = run.folder.emplace(experiment, arguments.output).path();
  const ResultsFolder* folder = run.folder ? &*run.folder : nullptr;

  if (folder) write_run_flags(folder->path(), arguments);
  for (const LinkId link : captured) options.captures[link] = folder->capture_of(link);

  StatusLine progress;
  RunRecorder recorder(experiment, folder, [&](const std::string& text) {
    progress.clear();
    // A console's terminal is raw, and needs the carriage return.
    fmt::print(stderr, "vgrid: warning: {}{}\n", text, on_console && isatty(2) ? "\r" : "");
  });
  if (!arguments.quiet && !on_console && !options.shell && isatty(2))
    options.progress = [&](const RunProgress& now) { progress.show(progress_text(now)); };
  if (arguments.trace_calls)
    options.trace = [&](HostId host, Instant at, const std::string& line) { recorder.trace(host, at, line); };
  std::optional<SpareRoom> room;
  const auto keep = [&](const RunReport& report) {
    room.reset();
    if (folder) write_summary({experiment, *folder, report, recorder});
  };
  const bool is_metered = experiment.grid.has_power() || experiment.grid.has_prices();
  if (folder && (!arguments.without_records || is_metered)) options.detail = detail_for(experiment);
  if (folder && !arguments.without_records) {
    options.save = [&](const RunReport& report) { write_database({experiment, *folder, report, recorder}); };
  }
  try {
    if (folder) room.emplace(folder->path(), experiment);
    run.report = spread ? cluster::run_on_cluster(spread->cluster, experiment, spread->partition, recorder,
                                                  options, keep)
                        : run_experiment(experiment, recorder, options);
  } catch (const std::exception&) {
    if (folder) folder->discard();
    throw;
  }
  progress.clear();
  run.fingerprint = recorder.fingerprint();
  if (!folder) return run;
  room.reset();
  run.metrics = take_metrics(experiment, run.report, *folder);
  for (const auto& [metric, value, problem] : run.metrics) {
    if (!value && run.report.status == Status::ok)
      recorder.warn(fmt::format("the metric {} has no value: {}", metric->name, problem));
  }
  if (const auto breach = run.report.status == Status::ok ? find_broken_bound(run.metrics) : std::nullopt)
    std::tie(run.report.status, run.report.reason) = std::pair(Status::failed, *breach);
  const RunOutcome outcome{experiment, *folder, run.report, recorder, run.metrics};
  if (const auto reasons = outcome.reasons_not_replayable(); arguments.records && !reasons.empty())
    recorder.warn("the run cannot be replayed: " + reasons[0]);
  run.consumed = outcome.consumption().total;
  write_summary(outcome);
  if (arguments.without_records) return run;
  run.real_time = RealTimeUse::of(experiment, run.report, recorder.records);
  run.real_time->could_use_more_workers = [&experiment, is_alone = !spread] {
    return is_alone && useful_workers(experiment) > 1;
  };
  try {
    write_database(outcome);
    write_run_page(folder->path());
  } catch (const std::exception& error) {
    // A database that is left from a periodic flush would tell of another outcome.
    std::filesystem::remove(folder->path() / kDatabaseName);
    blame_machine(run.report, fmt::format("cannot write the records: {}", error.what()));
    write_summary(outcome);
  }
  return run;
}

}  // namespace

Finished run_alone(Experiment& experiment, const RunArguments& arguments, RunOptions options) {
  return carry_out(experiment, arguments, std::move(options), nullptr);
}

Finished run_on_workers(Experiment& experiment, const std::function<void()>& load,
                        const RunArguments& arguments, const RunOptions& options) {
  cluster::HostList host_list =
      cluster::actual_host_list(arguments.workers.count, arguments.workers.hostfile);
  if (host_list.rank > 0) cluster::become_rank();
  std::optional<cluster::Cluster> cluster;
  // The other ranks of a batch job are waiting, and must be shut down if the file is bad.
  if (host_list.rank) cluster.emplace(host_list);
  load();
  if (arguments.workers.is_automatic && !host_list.needs_mpi())
    host_list.workers = useful_workers(experiment);
  std::optional<Spread> spread;
  if (host_list.needs_mpi()) {
    Partition partition = partition_grid(experiment, host_list.workers);
    note_interrupts();
    spread.emplace(Spread{cluster ? *cluster : cluster.emplace(host_list), std::move(partition)});
  }
  return carry_out(experiment, arguments, options, spread ? &*spread : nullptr);
}

void print_results(const Experiment& experiment, const Finished& run) {
  fmt::print("{}\n{}{}{}{}{}: {:.6f} s of virtual time in {:.2f} s. Results are in {}\n",
             job_table(experiment, run.report), metrics_text(run.metrics),
             consumption_text(experiment.grid, run.consumed),
             run.real_time ? real_time_text(*run.real_time) : "", uncertainty_text(run.report),
             to_text(run.report.status), to_seconds(run.report.end), to_seconds(run.report.wall_time),
             run.folder->path().string());
}

int conclude(const Finished& run) {
  if (run.report.status == Status::ok) return kSucceeded;
  std::fflush(stdout);
  fmt::print(stderr, "vgrid: {}", failure_text(run.report, run.folder ? &*run.folder : nullptr));
  if (run.report.machine_failed) return kMachineFailed;
  return run.report.status == Status::interrupted ? kInterrupted : kExperimentFailed;
}

}  // namespace vgrid
