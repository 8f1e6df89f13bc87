#include "coordinator/cluster/rank/worker_rank.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include "coordinator/cluster/archive.h"
#include "coordinator/run/cache.h"
#include "coordinator/run/machine_limits.h"
#include "core/errors.h"
#include "core/machine.h"
#include "grid/components/needs.h"
#include "grid/packed_experiment.h"
#include "virtualizer/host/core_pinning.h"
#include "virtualizer/image/unpack.h"

namespace vgrid::cluster {

namespace fs = std::filesystem;

namespace {

MessageType type_for(Peers::Channel channel) {
  return channel == Peers::Channel::reduction ? MessageType::reduction : MessageType::remote_events;
}

}  // namespace

WorkerRank::WorkerRank(Messenger& messenger, PreflightRequest preflight)
    : messenger_(messenger),
      request_(std::move(preflight)),
      experiment_(unpack_experiment(std::move(request_.experiment))) {
  const std::vector<Instance> instances = instances_of(experiment_);
  for (std::size_t i = 0; i < instances.size(); ++i) {
    if (request_.share.has(experiment_.grid[instances[i].host].node))
      told_.push_back({static_cast<InstanceId>(i)});
  }
}

void WorkerRank::serve() {
  messenger_.tell_controller(MessageType::preflight_reply, write(run_preflight()));
  RunReport report;
  try {
    const RunConfiguration configuration = await_configuration();
    report = run(configuration);
    if (!configuration.folders.sees_results) send_results(configuration.folders.results.value());
    send_progress(report.instances, report.end, 0);
  } catch (const std::exception& error) {
    report.machine_failed = true;
    report.reason = error.what();
  }
  messenger_.tell_controller(
      MessageType::final_report,
      write(FinalReport{report.status, report.machine_failed, report.reason, report.culprit, report.waiting,
                        request_.share.worker == 0 ? pack_events(report.events) : "", report.end, effort_}));
  for (;;) messenger_.await_controller();
}

PreflightReply WorkerRank::run_preflight() {
  PreflightReply preflight_reply;
  struct stat token {};
  struct stat input {};
  preflight_reply.sees_results = stat(request_.token.c_str(), &token) == 0;
  preflight_reply.sees_steps = preflight_reply.sees_results && machine_name() == request_.controller_machine;
  // A folder of the same name may be another one.
  preflight_reply.sees_input =
      preflight_reply.sees_steps ||
      (preflight_reply.sees_results && stat(experiment_.input.c_str(), &input) == 0 &&
       input.st_dev == token.st_dev && input.st_ino == request_.input_inode);
  try {
    check_share();
    if (request_.calibrates) preflight_reply.flop_rate = measure_flop_rate();
    if (request_.leads && !preflight_reply.sees_steps)
      preflight_reply.scratch = scratch_.emplace("vgrid-worker").path();
  } catch (const std::exception& error) {
    preflight_reply.problem = error.what();
    preflight_reply.is_input_problem = dynamic_cast<const InputError*>(&error) != nullptr;
  }
  return preflight_reply;
}

void WorkerRank::check_share() {
  image::unpack_images(experiment_.grid, {}, cache_folder, [](const Image&) {});
  Experiment own = experiment_;
  own.setup.clear();
  for (Task& task : own.tasks) {
    std::erase_if(task.hosts,
                  [this](HostId host) { return !request_.share.has(experiment_.grid[host].node); });
    for (const HostId host : task.hosts) {
      if (const fs::path& root = own.grid.spec_of(host).root; !root.empty() && !fs::is_directory(root))
        throw InputError(
            fmt::format("the root of {}, {}, is no folder there", own.grid.name_of(host), root.string()));
      for (const auto& [mount, folder] : own.grid.spec_of(host).mounts) {
        if (!fs::is_directory(folder))
          throw InputError(
              fmt::format("{} mounts {}, which is no folder there", own.grid.name_of(host), folder.string()));
      }
    }
  }
  std::erase_if(own.tasks, [](const Task& task) { return task.hosts.empty(); });
  check_needs(own);
  check_machine_limits(own);
}

RunConfiguration WorkerRank::await_configuration() {
  for (std::optional<Unpacker> unpacker;;) {
    Message message = messenger_.await_controller();
    if (message.type == MessageType::configuration) return read<RunConfiguration>(std::move(message.bytes));
    if (!unpacker && !message.bytes.empty()) unpacker.emplace(scratch_.value().path());
    if (unpacker) unpacker->add(message.bytes);
    messenger_.tell_controller(MessageType::more_input);
  }
}

RunReport WorkerRank::run(const RunConfiguration& configuration) {
  experiment_.input = configuration.input;
  image::unpack_images(experiment_.grid, configuration.folders.steps, cache_folder, [](const Image&) {});
  fs::create_directories(configuration.folders.results.value());
  RunOptions options{
      .folders = configuration.folders,
      .captures = configuration.captures,
      .progress = [this](const RunProgress& now) { send_progress(now.instances, now.now, now.jobs_ended); },
      .allows_fast_path = configuration.allows_fast_path,
      .skips_loops = configuration.skips_loops,
      .has_trains = configuration.has_trains,
      .detail = configuration.detail,
      // The controller saves what the next progress message brings it.
      .save = [](const RunReport&) {},
      .keeps_files = configuration.keeps_files,
      .replayed = configuration.replayed,
      .share = request_.share,
      .peers = this,
      .machine_speed = configuration.machine_speed};
  if (configuration.traces_calls)
    options.trace = [this](HostId host, Instant at, const std::string& line) {
      records_.trace(host, at, line);
    };
  return run_experiment(experiment_, records_, options);
}

void WorkerRank::send(std::size_t worker, Channel channel, std::string bytes) {
  ++effort_.messages;
  messenger_.tell_rank({rank_of(worker), type_for(channel), std::move(bytes)});
}

std::string WorkerRank::receive(std::size_t worker, Channel channel, const Meanwhile& meanwhile) {
  auto since = RealClock::now();
  std::string bytes = messenger_.await_rank(rank_of(worker), type_for(channel), [&] {
    const auto began = RealClock::now();
    const bool has_worked = meanwhile();
    since += RealClock::now() - began;
    return has_worked;
  });
  if (first_window_) effort_.waiting += RealClock::now() - since;
  return bytes;
}

void WorkerRank::end_exchange() {
  const auto began = RealClock::now();
  messenger_.finish_telling_ranks();
  const auto ended = RealClock::now();
  if (first_window_) effort_.waiting += ended - began;
  if (!first_window_) first_window_ = ended;
  effort_.running = ended - *first_window_;
  ++effort_.windows;
}

void WorkerRank::send_progress(const std::vector<Instance>& instances, Instant now, std::size_t jobs_ended) {
  Progress progress{records_.take(), {}, now, jobs_ended};
  for (InstanceState& told : told_) {
    const Instance& instance = instances[index(told.id)];
    const InstanceState state{told.id,           instance.start,     instance.ready,
                              instance.end,      instance.exit,      instance.restarts,
                              instance.cpu_time, instance.uncertain, instance.for_jobs};
    if (std::exchange(told, state) != state) progress.instances.push_back(state);
  }
  messenger_.tell_controller(MessageType::progress, write(progress));
}

void WorkerRank::send_results(const fs::path& folder) {
  std::size_t unanswered = 0;
  const std::string complaints = pack_folder(folder, ".", {}, [&](std::string piece) {
    messenger_.tell_controller(MessageType::results, std::move(piece));
    for (++unanswered; unanswered > kPiecesInFlight; --unanswered) messenger_.await_controller();
  });
  messenger_.tell_controller(MessageType::results);
  if (!complaints.empty())
    records_.warn(fmt::format("not all of /grid/work came back from {}: {}", machine_name(), complaints));
}

}  // namespace vgrid::cluster
