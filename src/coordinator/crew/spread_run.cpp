#include "coordinator/crew/spread_run.h"

#include <fmt/format.h>

#include <algorithm>

#include "coordinator/checkpoints.h"
#include "coordinator/crew/archive.h"
#include "coordinator/crew/briefing.h"
#include "coordinator/crew/records.h"
#include "core/interrupt.h"

namespace vgrid::crew {
namespace {

class Gathering {
 public:
  using Keeper = std::function<void(const RunReport&)>;

  Gathering(Crew& crew, const Experiment& experiment, const Partition& partition, Recorder& recorder,
            const RunOptions& options, Keeper keep)
      : crew_(crew),
        recorder_(recorder),
        options_(options),
        keep_(std::move(keep)),
        orders_(brief(crew, experiment, partition, recorder, options)),
        report_{.instances = instances_of(experiment), .lookahead = partition.lookahead},
        jobs_(std::ranges::count_if(report_.instances,
                                    [](const Instance& one) { return !one.task->is_service(); })),
        done_(crew.workers()) {
    for (std::size_t worker = 0; worker < crew.workers(); ++worker) {
      report_.workers.push_back({.machine = crew.machine_of(worker), .speed = orders_[worker].machine_speed});
      crew.send(worker, Topic::orders, write(orders_[worker]));
    }
    for (const Host& host : experiment.grid.hosts) ++report_.workers[partition.worker_of(host.node)].hosts;
  }

  RunReport gather() {
    try {
      while (std::ranges::count(done_, false) > 0) {
        if (auto mail = crew_.receive()) take(std::move(*mail));
        if (is_interrupted()) halt(RunReport::Status::interrupted, "interrupted");
        for (std::size_t worker = 0; worker < done_.size(); ++worker) {
          if (!done_[worker] && crew_.is_lost(worker)) give_up(worker);
        }
      }
    } catch (const std::exception& error) {
      halt(RunReport::Status::failed, error.what());
    }
    std::stable_partition(report_.waiting.begin(), report_.waiting.end(),
                          [](const std::string& line) { return line.starts_with("job "); });
    credit_jobs(report_.instances);
    report_.wall_time = elapsed();
    return std::move(report_);
  }

 private:
  Duration elapsed() const { return std::chrono::steady_clock::now() - started_; }

  void take(Crew::Mail mail) {
    if (mail.topic == Topic::news) take(read<News>(std::move(mail.bytes)));
    if (mail.topic == Topic::farewell) take(mail.worker, read<Farewell>(std::move(mail.bytes)));
    if (mail.topic != Topic::results) return;
    unpackers_.try_emplace(mail.worker, options_.folders.results.value()).first->second.add(mail.bytes);
    if (mail.bytes.empty()) unpackers_.erase(mail.worker);
    crew_.send(mail.worker, Topic::more_results);
  }

  void take(News news) {
    replay(std::move(news.records), recorder_, options_);
    for (const InstanceState& state : news.instances) {
      Instance& instance = report_.instances.at(index(state.id));
      instance = {instance.task, instance.host, instance.rank,  state.start,     state.ready,
                  state.end,     state.exit,    state.cpu_time, state.uncertain, state.for_jobs};
    }
    now_ = std::max(now_, news.now);
    jobs_ended_ = std::max(jobs_ended_, news.jobs_ended);
    if (options_.progress && !halted_)
      options_.progress({now_, elapsed(), jobs_ended_, jobs_, report_.instances});
    if (options_.checkpoint && !halted_ && checkpoints_.is_due(elapsed()))
      options_.checkpoint(Checkpoints::cut_short(report_, now_, elapsed()));
  }

  // Workers that end by themselves all come to the same outcome.
  void take(std::size_t worker, Farewell farewell) {
    using Status = RunReport::Status;
    done_[worker] = true;
    WorkerReport& entry = report_.workers[worker];
    entry = {entry.machine,           entry.hosts,           entry.speed, farewell.effort.running,
             farewell.effort.waiting, farewell.effort.rounds};
    if (farewell.machine_failed) {
      halt(Status::failed, fmt::format("{}: {}", crew_.title_of(worker), farewell.reason));
    } else if (is_interrupted()) {
      halt(Status::interrupted, "interrupted");
    } else if (farewell.status == Status::interrupted) {
      halt(Status::failed, crew_.title_of(worker) + " was ended by a signal");
    } else if (!halted_) {
      report_.status = farewell.status;
      report_.reason = farewell.reason;
      report_.culprit = farewell.culprit;
    }
    report_.end = std::max(report_.end, farewell.end);
    if (!report_.machine_failed) std::ranges::move(farewell.waiting, std::back_inserter(report_.waiting));
  }

  void give_up(std::size_t worker) {
    done_[worker] = true;
    if (const RunFolders& folders = orders_[worker].folders; !folders.sees_results) {
      recorder_.warn(fmt::format("what the hosts of {} left in /grid/work may still be there, in {}",
                                 crew_.title_of(worker), folders.results.value().string()));
    }
    halt(RunReport::Status::failed, crew_.describe_loss(worker));
  }

  void halt(RunReport::Status status, const std::string& reason) {
    if (std::exchange(halted_, true)) return;
    report_.status = status;
    report_.machine_failed = status == RunReport::Status::failed;
    report_.reason = reason;
    report_.culprit.reset();
    report_.end = std::max(report_.end, now_);
    report_.wall_time = elapsed();
    for (std::size_t worker = 0; worker < done_.size(); ++worker) crew_.send(worker, Topic::halt);
    keep_(report_);
  }

  Crew& crew_;
  Recorder& recorder_;
  const RunOptions& options_;
  Keeper keep_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  std::vector<Orders> orders_;
  RunReport report_;
  std::size_t jobs_;
  std::size_t jobs_ended_ = 0;
  Instant now_{};
  std::vector<bool> done_;
  std::map<std::size_t, Unpacker> unpackers_;
  Checkpoints checkpoints_;
  bool halted_ = false;
};

}  // namespace

RunReport run_spread(Crew& crew, const Experiment& experiment, const Partition& partition, Recorder& recorder,
                     const RunOptions& options, const std::function<void(const RunReport&)>& keep) {
  return Gathering(crew, experiment, partition, recorder, options, keep).gather();
}

}  // namespace vgrid::crew
