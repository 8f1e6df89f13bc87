#include "coordinator/crew/briefing.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <set>

#include "coordinator/crew/archive.h"
#include "core/errors.h"
#include "core/interrupt.h"
#include "core/machine.h"
#include "grid/packed_experiment.h"
#include "virtualizer/core_pinning.h"
#include "virtualizer/setup/results_finder.h"

namespace vgrid::crew {
namespace {

namespace fs = std::filesystem;

/// An empty file, for as long as this lives.
struct Token {
  explicit Token(const fs::path& folder) : path(folder / unique_name()) { write_file(path, ""); }
  Token(const Token&) = delete;
  ~Token() { std::remove(path.c_str()); }

  fs::path path;
};

class Briefing {
 public:
  Briefing(Crew& crew, const Experiment& experiment, Recorder& recorder, const RunOptions& options)
      : crew_(crew),
        experiment_(experiment),
        recorder_(recorder),
        options_(options),
        results_(fs::canonical(options.folders.results.value())),
        findings_(crew.workers()) {
    for (std::size_t worker = 0; worker < crew.workers(); ++worker)
      leaders_.try_emplace(crew.machine_of(worker), worker);
  }

  void survey(const Partition& partition) {
    const Token token(results_);
    Survey survey{.experiment = pack_experiment(experiment_),
                  .share = {partition},
                  .first_rank = crew_.first_rank(),
                  .head_machine = machine_name(),
                  .token = token.path};
    struct stat input {};
    struct stat results {};
    if (stat(experiment_.input.c_str(), &input) == 0 && stat(results_.c_str(), &results) == 0 &&
        input.st_dev == results.st_dev)
      survey.input_inode = input.st_ino;
    for (std::size_t worker = 0; worker < crew_.workers(); ++worker) {
      survey.share.worker = worker;
      survey.leads = leader_of(worker) == worker;
      survey.calibrates = survey.leads && needs_calibration(worker);
      if (survey.calibrates && !own_flop_rate_) own_flop_rate_ = measure_flop_rate();
      crew_.send(worker, Topic::survey, write(survey));
    }
    for (std::size_t heard = 0; heard < crew_.workers(); ++heard) {
      Crew::Mail mail = await();
      findings_[mail.worker] = read<Findings>(std::move(mail.bytes));
    }
  }

  void check() const {
    for (std::size_t worker = 0; worker < crew_.workers(); ++worker) {
      if (!findings_[worker].problem) continue;
      const std::string text = fmt::format("{}: {}", crew_.title_of(worker), *findings_[worker].problem);
      if (findings_[worker].is_input_problem) throw InputError(text);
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
      if (!findings_[worker].sees_results) blind.insert(crew_.machine_of(worker));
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
    copy(experiment_.input, "input", setup::find_results(experiment_.input, results_), &Findings::sees_input);
    for (const auto& [name, folder] : options_.folders.steps)
      copy(folder, folder.filename(), {}, &Findings::sees_steps);
    for (const auto& [machine, leader] : leaders_) {
      if (findings_[leader].sees_steps) continue;
      crew_.send(leader, Topic::input);
      ++unanswered_;
    }
    await_answers(0);
  }

  Orders orders_of(std::size_t worker) const {
    const Findings& machine = findings_[leader_of(worker)];
    Orders orders{machine.sees_input ? experiment_.input : machine.scratch / "input",
                  {machine.sees_results ? results_ : machine.scratch / fmt::format("results-{}", worker),
                   options_.folders.steps, machine.sees_results, shared_refusal_, is_shared_by_workers_},
                  {},
                  options_.trace != nullptr,
                  needs_calibration(worker) ? machine.flop_rate / own_flop_rate_.value() : 1,
                  options_.allows_fast_path,
                  options_.skips_loops,
                  options_.detail};
    for (auto& [name, folder] : orders.folders.steps) {
      if (!machine.sees_steps) folder = machine.scratch / folder.filename();
    }
    for (const auto& [link, file] : options_.captures)
      orders.captures[link] = *orders.folders.results / file.lexically_relative(*options_.folders.results);
    return orders;
  }

 private:
  std::size_t leader_of(std::size_t worker) const { return leaders_.at(crew_.machine_of(worker)); }

  bool needs_calibration(std::size_t worker) const {
    return experiment_.cpu == CpuMode::measured && crew_.machine_of(worker) != machine_name();
  }

  Crew::Mail await() {
    for (;;) {
      throw_if_interrupted();
      if (auto mail = crew_.receive()) {
        if (mail->topic != Topic::farewell) return std::move(*mail);
        throw MachineError(
            fmt::format("{}: {}", crew_.title_of(mail->worker), read<Farewell>(mail->bytes).reason));
      }
      for (std::size_t worker = 0; worker < crew_.workers(); ++worker) {
        if (crew_.is_lost(worker)) throw MachineError(crew_.describe_loss(worker));
      }
    }
  }

  void await_answers(std::size_t allowed) {
    for (; unanswered_ > allowed; --unanswered_) await();
  }

  void copy(const fs::path& folder, const std::string& name, const std::vector<fs::path>& left_out,
            bool Findings::*is_seen) {
    std::vector<std::size_t> takers;
    for (const auto& [machine, leader] : leaders_) {
      if (!(findings_[leader].*is_seen)) takers.push_back(leader);
    }
    if (takers.empty() || !copied_.insert(name).second) return;
    const std::string complaints = pack_folder(folder, name, left_out, [&](const std::string& piece) {
      for (const std::size_t taker : takers) crew_.send(taker, Topic::input, piece);
      unanswered_ += takers.size();
      await_answers(kPiecesInFlight * takers.size());
    });
    if (!complaints.empty())
      recorder_.warn(
          fmt::format("not all of {} reached the other machines: {}", folder.string(), complaints));
  }

  Crew& crew_;
  const Experiment& experiment_;
  Recorder& recorder_;
  const RunOptions& options_;
  fs::path results_;
  /// The first worker of each machine.
  std::map<std::string, std::size_t> leaders_;
  std::vector<Findings> findings_;
  std::optional<double> own_flop_rate_;
  /// Steps that are alike share a folder.
  std::set<std::string> copied_;
  std::size_t unanswered_ = 0;
  std::optional<std::string> shared_refusal_;
  bool is_shared_by_workers_ = false;
};

}  // namespace

std::vector<Orders> brief(Crew& crew, const Experiment& experiment, const Partition& partition,
                          Recorder& recorder, const RunOptions& options) {
  Briefing briefing(crew, experiment, recorder, options);
  briefing.survey(partition);
  briefing.check();
  briefing.plan_shared_folder(partition);
  briefing.copy_folders();
  std::vector<Orders> orders;
  for (std::size_t worker = 0; worker < crew.workers(); ++worker)
    orders.push_back(briefing.orders_of(worker));
  return orders;
}

}  // namespace vgrid::crew
