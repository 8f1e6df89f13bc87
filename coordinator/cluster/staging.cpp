#include "coordinator/cluster/staging.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <set>

#include "coordinator/cluster/archive.h"
#include "core/errors.h"
#include "core/interrupt.h"
#include "core/machine.h"
#include "grid/packed_experiment.h"
#include "virtualizer/host/core_pinning.h"
#include "virtualizer/host/setup/results_finder.h"

namespace vgrid::cluster {
namespace {

namespace fs = std::filesystem;

/// An empty file, for as long as this lives.
struct Token {
  explicit Token(const fs::path& folder) : path(folder / unique_name()) { write_file(path, ""); }
  Token(const Token&) = delete;
  ~Token() { std::remove(path.c_str()); }

  fs::path path;
};

class Staging {
 public:
  Staging(Cluster& cluster, const Experiment& experiment, Recorder& recorder, const RunOptions& options)
      : cluster_(cluster),
        experiment_(experiment),
        recorder_(recorder),
        options_(options),
        results_(fs::canonical(options.folders.results.value())),
        replies_(cluster.workers()) {
    for (std::size_t worker = 0; worker < cluster.workers(); ++worker)
      leaders_.try_emplace(cluster.machine_of(worker), worker);
  }

  void preflight(const Partition& partition) {
    const Token token(results_);
    PreflightRequest preflight{.experiment = pack_experiment(experiment_),
                               .share = {partition},
                               .first_rank = cluster_.first_rank(),
                               .controller_machine = machine_name(),
                               .token = token.path};
    struct stat input {};
    struct stat results {};
    if (stat(experiment_.input.c_str(), &input) == 0 && stat(results_.c_str(), &results) == 0 &&
        input.st_dev == results.st_dev)
      preflight.input_inode = input.st_ino;
    for (std::size_t worker = 0; worker < cluster_.workers(); ++worker) {
      preflight.share.worker = worker;
      preflight.leads = leader_of(worker) == worker;
      preflight.calibrates = preflight.leads && needs_calibration(worker);
      if (preflight.calibrates && !own_flop_rate_) own_flop_rate_ = measure_flop_rate();
      cluster_.send(worker, MessageType::preflight, write(preflight));
    }
    for (std::size_t heard = 0; heard < cluster_.workers(); ++heard) {
      Cluster::Received received = await();
      replies_[received.worker] = read<PreflightReply>(std::move(received.bytes));
    }
  }

  void check() const {
    for (std::size_t worker = 0; worker < cluster_.workers(); ++worker) {
      if (!replies_[worker].problem) continue;
      const std::string text = fmt::format("{}: {}", cluster_.title_of(worker), *replies_[worker].problem);
      if (replies_[worker].is_input_problem) throw InputError(text);
      throw MachineError(text);
    }
  }

  void plan_shared_folder(const Partition& partition) {
    std::set<std::size_t> busy;
    std::set<std::string> blind;
    for (const Task& task : experiment_.tasks) {
      for (const HostId host : task.hosts) busy.insert(partition.worker_of(experiment_.grid[host].node));
    }
    for (const std::size_t worker : busy) {
      if (!replies_[worker].sees_results) blind.insert(cluster_.machine_of(worker));
    }
    if (!blind.empty()) {
      shared_refusal_ = fmt::format(
          "the experiment uses /grid/shared, so all machines must see the results folder {}, and {} cannot. "
          "With -o, choose a folder on a file system that they share",
          results_.string(), fmt::join(blind, " and "));
    }
    is_shared_by_workers_ = busy.size() > 1;
  }

  void copy_folders() {
    copy(experiment_.input, "input", setup::find_results(experiment_.input, results_),
         &PreflightReply::sees_input);
    for (const auto& [name, folder] : options_.folders.steps)
      copy(folder, folder.filename(), {}, &PreflightReply::sees_steps);
    for (const auto& [machine, leader] : leaders_) {
      if (replies_[leader].sees_steps) continue;
      cluster_.send(leader, MessageType::input);
      ++unanswered_;
    }
    await_answers(0);
  }

  RunConfiguration configuration_of(std::size_t worker) const {
    const PreflightReply& machine = replies_[leader_of(worker)];
    RunConfiguration configuration{
        machine.sees_input ? experiment_.input : machine.scratch / "input",
        {machine.sees_results ? results_ : machine.scratch / fmt::format("results-{}", worker),
         options_.folders.steps, machine.sees_results, shared_refusal_, is_shared_by_workers_},
        {},
        options_.trace != nullptr,
        needs_calibration(worker) ? machine.flop_rate / own_flop_rate_.value() : 1,
        options_.allows_fast_path,
        options_.skips_loops,
        options_.has_trains,
        options_.detail,
        options_.keeps_files,
        options_.replayed};
    for (auto& [name, folder] : configuration.folders.steps) {
      if (!machine.sees_steps) folder = machine.scratch / folder.filename();
    }
    for (const auto& [link, file] : options_.captures)
      configuration.captures[link] =
          *configuration.folders.results / file.lexically_relative(*options_.folders.results);
    return configuration;
  }

 private:
  std::size_t leader_of(std::size_t worker) const { return leaders_.at(cluster_.machine_of(worker)); }

  bool needs_calibration(std::size_t worker) const {
    return experiment_.cpu == CpuMode::measured && !options_.replayed &&
           cluster_.machine_of(worker) != machine_name();
  }

  Cluster::Received await() {
    for (;;) {
      throw_if_interrupted();
      if (auto received = cluster_.receive()) {
        if (received->type != MessageType::final_report) return std::move(*received);
        throw MachineError(fmt::format("{}: {}", cluster_.title_of(received->worker),
                                       read<FinalReport>(received->bytes).reason));
      }
      for (std::size_t worker = 0; worker < cluster_.workers(); ++worker) {
        if (cluster_.is_lost(worker)) throw MachineError(cluster_.describe_loss(worker));
      }
    }
  }

  void await_answers(std::size_t allowed) {
    for (; unanswered_ > allowed; --unanswered_) await();
  }

  void copy(const fs::path& folder, const std::string& name, const std::vector<fs::path>& left_out,
            bool PreflightReply::*is_seen) {
    std::vector<std::size_t> takers;
    for (const auto& [machine, leader] : leaders_) {
      if (!(replies_[leader].*is_seen)) takers.push_back(leader);
    }
    if (takers.empty() || !copied_.insert(name).second) return;
    const std::string complaints = pack_folder(folder, name, left_out, [&](const std::string& piece) {
      for (const std::size_t taker : takers) cluster_.send(taker, MessageType::input, piece);
      unanswered_ += takers.size();
      await_answers(kPiecesInFlight * takers.size());
    });
    if (!complaints.empty())
      recorder_.warn(
          fmt::format("not all of {} reached the other machines: {}", folder.string(), complaints));
  }

  Cluster& cluster_;
  const Experiment& experiment_;
  Recorder& recorder_;
  const RunOptions& options_;
  fs::path results_;
  /// The first worker of each machine.
  std::map<std::string, std::size_t> leaders_;
  std::vector<PreflightReply> replies_;
  std::optional<double> own_flop_rate_;
  /// Steps that are alike share a folder.
  std::set<std::string> copied_;
  std::size_t unanswered_ = 0;
  std::optional<std::string> shared_refusal_;
  bool is_shared_by_workers_ = false;
};

}  // namespace

std::vector<RunConfiguration> stage_run(Cluster& cluster, const Experiment& experiment,
                                        const Partition& partition, Recorder& recorder,
                                        const RunOptions& options) {
  Staging staging(cluster, experiment, recorder, options);
  staging.preflight(partition);
  staging.check();
  staging.plan_shared_folder(partition);
  staging.copy_folders();
  std::vector<RunConfiguration> configuration;
  for (std::size_t worker = 0; worker < cluster.workers(); ++worker)
    configuration.push_back(staging.configuration_of(worker));
  return configuration;
}

}  // namespace vgrid::cluster
