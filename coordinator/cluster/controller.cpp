#include "coordinator/cluster/controller.h"

#include <fmt/format.h>

#include <algorithm>

#include "coordinator/cluster/archive.h"
#include "coordinator/cluster/records.h"
#include "coordinator/cluster/staging.h"
#include "coordinator/run/periodic_flush.h"
#include "core/interrupt.h"
#include "grid/packed_experiment.h"

namespace vgrid::cluster {
namespace {

class Controller {
 public:
  using Saver = std::function<void(const RunReport&)>;

  Controller(Cluster& cluster, const Experiment& experiment, const Partition& partition, Recorder& recorder,
             const RunOptions& options, Saver keep)
      : cluster_(cluster),
        recorder_(recorder),
        options_(options),
        keep_(std::move(keep)),
        configurations_(stage_run(cluster, experiment, partition, recorder, options)),
        report_{.instances = instances_of(experiment), .lookahead = partition.lookahead},
        jobs_(std::ranges::count_if(report_.instances,
                                    [](const Instance& one) { return !one.task->is_service(); })),
        done_(cluster.workers()) {
    for (std::size_t worker = 0; worker < cluster.workers(); ++worker) {
      report_.workers.push_back(
          {.machine = cluster.machine_of(worker), .speed = configurations_[worker].machine_speed});
      cluster.send(worker, MessageType::configuration, write(configurations_[worker]));
    }
    for (const Host& host : experiment.grid.hosts) ++report_.workers[partition.worker_of(host.node)].hosts;
  }

  RunReport run() {
    try {
      while (std::ranges::count(done_, false) > 0) {
        if (auto received = cluster_.receive()) take(std::move(*received));
        if (is_interrupted()) halt(RunReport::Status::interrupted, "interrupted");
        for (std::size_t worker = 0; worker < done_.size(); ++worker) {
          if (!done_[worker] && cluster_.is_lost(worker)) give_up(worker);
        }
      }
    } catch (const std::exception& error) {
      halt(RunReport::Status::failed, error.what());
    }
    std::stable_partition(report_.waiting.begin(), report_.waiting.end(),
                          [](const Waiter& waiter) { return waiter.text.starts_with("job "); });
    credit_jobs(report_.instances);
    report_.wall_time = elapsed();
    return std::move(report_);
  }

 private:
  Duration elapsed() const { return std::chrono::steady_clock::now() - started_; }

  void take(Cluster::Received received) {
    if (received.type == MessageType::progress) take(read<Progress>(std::move(received.bytes)));
    if (received.type == MessageType::final_report)
      take(received.worker, read<FinalReport>(std::move(received.bytes)));
    if (received.type != MessageType::results) return;
    unpackers_.try_emplace(received.worker, options_.folders.results.value())
        .first->second.add(received.bytes);
    if (received.bytes.empty()) unpackers_.erase(received.worker);
    cluster_.send(received.worker, MessageType::more_results);
  }

  void take(Progress progress) {
    replay(std::move(progress.records), recorder_, options_);
    for (const InstanceState& state : progress.instances) {
      Instance& instance = report_.instances.at(index(state.id));
      instance = {instance.task, instance.host,  instance.rank,  state.start,     state.ready,   state.end,
                  state.exit,    state.restarts, state.cpu_time, state.uncertain, state.for_jobs};
    }
    now_ = std::max(now_, progress.now);
    jobs_ended_ = std::max(jobs_ended_, progress.jobs_ended);
    if (options_.progress && !halted_)
      options_.progress({now_, elapsed(), jobs_ended_, jobs_, report_.instances});
    if (options_.save && !halted_ && periodic_flush_.is_due(elapsed()))
      options_.save(PeriodicFlush::cut_short(report_, now_, elapsed()));
  }

  // Workers that end by themselves all come to the same outcome.
  void take(std::size_t worker, FinalReport final_report) {
    using Status = RunReport::Status;
    done_[worker] = true;
    WorkerReport& entry = report_.workers[worker];
    entry = {entry.machine,
             entry.hosts,
             entry.speed,
             final_report.effort.running,
             final_report.effort.waiting,
             final_report.effort.windows,
             final_report.effort.messages};
    if (final_report.machine_failed) {
      halt(Status::failed, fmt::format("{}: {}", cluster_.title_of(worker), final_report.reason));
    } else if (is_interrupted()) {
      halt(Status::interrupted, "interrupted");
    } else if (final_report.status == Status::interrupted) {
      halt(Status::failed, cluster_.title_of(worker) + " was ended by a signal");
    } else if (!halted_) {
      report_.status = final_report.status;
      report_.reason = final_report.reason;
      report_.culprit = final_report.culprit;
    }
    report_.end = std::max(report_.end, final_report.end);
    if (worker == 0) report_.events = unpack_events(std::move(final_report.events));
    if (!report_.machine_failed) std::ranges::move(final_report.waiting, std::back_inserter(report_.waiting));
  }

  void give_up(std::size_t worker) {
    done_[worker] = true;
    if (const RunFolders& folders = configurations_[worker].folders; !folders.sees_results) {
      recorder_.warn(fmt::format("what the hosts of {} left in /grid/work may still be there, in {}",
                                 cluster_.title_of(worker), folders.results.value().string()));
    }
    halt(RunReport::Status::failed, cluster_.describe_loss(worker));
  }

  void halt(RunReport::Status status, const std::string& reason) {
    if (std::exchange(halted_, true)) return;
    report_.status = status;
    report_.machine_failed = status == RunReport::Status::failed;
    report_.reason = reason;
    report_.culprit.reset();
    report_.end = std::max(report_.end, now_);
    report_.wall_time = elapsed();
    for (std::size_t worker = 0; worker < done_.size(); ++worker) cluster_.send(worker, MessageType::halt);
    keep_(report_);
  }

  Cluster& cluster_;
  Recorder& recorder_;
  const RunOptions& options_;
  Saver keep_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  std::vector<RunConfiguration> configurations_;
  RunReport report_;
  std::size_t jobs_;
  std::size_t jobs_ended_ = 0;
  Instant now_{};
  std::vector<bool> done_;
  std::map<std::size_t, Unpacker> unpackers_;
  PeriodicFlush periodic_flush_;
  bool halted_ = false;
};

}  // namespace

RunReport run_on_cluster(Cluster& cluster, const Experiment& experiment, const Partition& partition,
                         Recorder& recorder, const RunOptions& options,
                         const std::function<void(const RunReport&)>& keep) {
  return Controller(cluster, experiment, partition, recorder, options, keep).run();
}

}  // namespace vgrid::cluster
