#include "coordinator/member/member.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include "coordinator/crew/archive.h"
#include "coordinator/machine_room.h"
#include "core/errors.h"
#include "core/machine.h"
#include "grid/components/needs.h"
#include "grid/packed_experiment.h"
#include "virtualizer/core_pinning.h"

namespace vgrid::crew {

namespace fs = std::filesystem;

Member::Member(Post& post, Survey survey)
    : post_(post), survey_(std::move(survey)), experiment_(unpack_experiment(std::move(survey_.experiment))) {
  const std::vector<Instance> instances = instances_of(experiment_);
  for (std::size_t i = 0; i < instances.size(); ++i) {
    if (survey_.share.has(experiment_.grid[instances[i].host].node))
      told_.push_back({static_cast<InstanceId>(i)});
  }
}

void Member::serve() {
  post_.tell_head(Topic::findings, write(look_around()));
  RunReport report;
  try {
    const Orders orders = await_orders();
    report = run(orders);
    if (!orders.folders.sees_results) send_results(orders.folders.results.value());
    send_news(report.instances, report.end, 0);
  } catch (const std::exception& error) {
    report.machine_failed = true;
    report.reason = error.what();
  }
  post_.tell_head(Topic::farewell, write(Farewell{report.status, report.machine_failed, report.reason,
                                                  report.culprit, report.waiting, report.end, effort_}));
  for (;;) post_.await_head();
}

Findings Member::look_around() {
  Findings findings;
  struct stat token {};
  struct stat input {};
  findings.sees_results = stat(survey_.token.c_str(), &token) == 0;
  findings.sees_steps = findings.sees_results && machine_name() == survey_.head_machine;
  // A folder of the same name may be another one.
  findings.sees_input =
      findings.sees_steps || (findings.sees_results && stat(experiment_.input.c_str(), &input) == 0 &&
                              input.st_dev == token.st_dev && input.st_ino == survey_.input_inode);
  try {
    check_share();
    if (survey_.calibrates) findings.flop_rate = measure_flop_rate();
    if (survey_.leads && !findings.sees_steps) findings.scratch = scratch_.emplace("vgrid-worker").path();
  } catch (const std::exception& error) {
    findings.problem = error.what();
    findings.is_input_problem = dynamic_cast<const InputError*>(&error) != nullptr;
  }
  return findings;
}

void Member::check_share() const {
  Experiment own = experiment_;
  own.setup.clear();
  for (Task& task : own.tasks) {
    std::erase_if(task.hosts,
                  [this](HostId host) { return !survey_.share.has(experiment_.grid[host].node); });
    for (const HostId host : task.hosts) {
      if (const fs::path& root = own.grid.spec_of(host).root; !fs::is_directory(root))
        throw InputError(
            fmt::format("the root of {}, {}, is no folder there", own.grid.name_of(host), root.string()));
    }
  }
  std::erase_if(own.tasks, [](const Task& task) { return task.hosts.empty(); });
  check_needs(own);
  check_machine_room(own);
}

Orders Member::await_orders() {
  for (std::optional<Unpacker> unpacker;;) {
    Letter letter = post_.await_head();
    if (letter.topic == Topic::orders) return read<Orders>(std::move(letter.bytes));
    if (!unpacker && !letter.bytes.empty()) unpacker.emplace(scratch_.value().path());
    if (unpacker) unpacker->add(letter.bytes);
    post_.tell_head(Topic::more_input);
  }
}

RunReport Member::run(const Orders& orders) {
  experiment_.input = orders.input;
  fs::create_directories(orders.folders.results.value());
  RunOptions options{
      .folders = orders.folders,
      .captures = orders.captures,
      .progress = [this](const RunProgress& now) { send_news(now.instances, now.now, now.jobs_ended); },
      .allows_fast_path = orders.allows_fast_path,
      .skips_loops = orders.skips_loops,
      .detail = orders.detail,
      // The head saves what the next news brings it.
      .checkpoint = [](const RunReport&) {},
      .share = survey_.share,
      .peers = this,
      .machine_speed = orders.machine_speed};
  if (orders.traces_calls)
    options.trace = [this](HostId host, Instant at, const std::string& line) {
      records_.trace(host, at, line);
    };
  return run_experiment(experiment_, records_, options);
}

std::vector<std::string> Member::exchange(std::vector<std::string> letters) {
  const auto began = RealClock::now();
  letters = post_.exchange(survey_.first_rank, std::move(letters));
  const auto ended = RealClock::now();
  if (first_round_) effort_.waiting += ended - began;
  if (!first_round_) first_round_ = ended;
  effort_.running = ended - *first_round_;
  ++effort_.rounds;
  return letters;
}

void Member::send_news(const std::vector<Instance>& instances, Instant now, std::size_t jobs_ended) {
  News news{records_.take(), {}, now, jobs_ended};
  for (InstanceState& told : told_) {
    const Instance& instance = instances[index(told.id)];
    const InstanceState state{told.id,       instance.start,    instance.ready,     instance.end,
                              instance.exit, instance.cpu_time, instance.uncertain, instance.for_jobs};
    if (std::exchange(told, state) != state) news.instances.push_back(state);
  }
  post_.tell_head(Topic::news, write(news));
}

void Member::send_results(const fs::path& folder) {
  std::size_t unanswered = 0;
  const std::string complaints = pack_folder(folder, ".", {}, [&](std::string piece) {
    post_.tell_head(Topic::results, std::move(piece));
    for (++unanswered; unanswered > kPiecesInFlight; --unanswered) post_.await_head();
  });
  post_.tell_head(Topic::results);
  if (!complaints.empty())
    records_.warn(fmt::format("not all of /grid/work came back from {}: {}", machine_name(), complaints));
}

}  // namespace vgrid::crew
