#include "coordinator/jobs/job_runner.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <csignal>

#include "coordinator/jobs/service_exit.h"
#include "coordinator/jobs/wait_report.h"
#include "core/errors.h"
#include "core/quantity.h"
#include "core/subprocess.h"

namespace vgrid {
namespace {

using Status = RunReport::Status;

// A program that is killed loses what it has buffered, and a metric would then take an old line for the last.
bool must_flush_lines(const Experiment& experiment, const Task& task) {
  const bool may_be_killed = task.is_service() || task.expect.value_or(128) >= 128;
  return may_be_killed && std::ranges::any_of(experiment.metrics, [&](const Metric& metric) {
           return metric.task == task.name && metric.pattern && !metric.in_errors;
         });
}

}  // namespace

JobRunner::JobRunner(const Experiment& experiment, Worker& worker, HostPool& hosts, Console* console,
                     RunReport& report)
    : experiment_(experiment),
      hosts_(hosts),
      worker_(worker),
      console_(console),
      report_(report),
      dependencies_(experiment, report.instances,
                    [this](std::size_t task, Instant earliest) { plan_start(task, earliest); }) {
  worker_.jobs.find_job = [this](std::string_view name, std::size_t rank) -> std::optional<InstanceId> {
    const auto task = std::ranges::find(experiment_.tasks, name, &Task::name);
    if (task == experiment_.tasks.end() || task->is_service() || rank >= task->hosts.size() * task->count)
      return std::nullopt;
    return static_cast<InstanceId>(index(dependencies_.first_instance(task - experiment_.tasks.begin())) +
                                   rank);
  };
  for (std::size_t task = 0; task < experiment.tasks.size(); ++task) {
    if (experiment.tasks[task].after.empty()) plan_start(task, Instant{});
  }
}

EventQueue::Handle JobRunner::plan(Instant time, Owner owner, std::function<void()> action) {
  return plan_at(worker_.events.next_key(time, owner), owner, std::move(action));
}

EventQueue::Handle JobRunner::plan_at(const EventQueue::Key& key, Owner owner, std::function<void()> action) {
  ++pending_;
  return worker_.events.insert(key, owner, [this, action = std::move(action)] {
    --pending_;
    if (worker_.is_stopping) return;
    last_change_ = worker_.events.now();
    action();
  });
}

// A start's place in the order must not depend on which job event came last.
void JobRunner::plan_start(std::size_t task, Instant earliest) {
  const Task& spec = experiment_.tasks[task];
  bool is_first = true;
  for (std::size_t rank = 0; rank < spec.hosts.size() * spec.count; ++rank) {
    const auto id = static_cast<InstanceId>(index(dependencies_.first_instance(task)) + rank);
    const HostId host = (*this)[id].host;
    if (!hosts_.is_here(host)) continue;
    plan_at({std::max(earliest, spec.at), Owner::job_runner, index(id)}, owner_of_host(host),
            [this, id, &spec, is_first = std::exchange(is_first, false)] {
              if (is_first) expect_hosts(spec);
              start(id);
            });
  }
}

void JobRunner::expect_hosts(const Task& task) {
  std::vector<HostId> hosts = task.hosts;
  std::erase_if(hosts, [this](HostId host) { return !hosts_.is_here(host) || boots_[host].is_down(); });
  hosts_.expect(std::move(hosts));
}

void JobRunner::start(InstanceId id) {
  Instance& instance = (*this)[id];
  HostBoot& boot = boots_[instance.host];
  if (held_back_.contains(id)) {
    held_back_[id] = true;
    return;
  }
  if (instance.task->is_service() && boot.defer(id)) return;
  if (boot.is_down()) {
    instance.start = worker_.events.now();
    running_[id].tree = std::make_shared<ProcessTree>();
    end_by_crash(id, "could not start, as its host was down");
  } else {
    launch(id);
  }
}

void JobRunner::launch(InstanceId id) {
  Instance& instance = (*this)[id];
  const Task& task = *instance.task;
  RunningHost& host = hosts_[instance.host];
  Running& running = running_[id];
  const auto tree = std::make_shared<ProcessTree>();
  tree->instance = id;
  tree->is_service = task.is_service();
  tree->limits_rss = task.limits_rss;
  tree->first_exited = [this, id](int wait_status) { on_first_exit(id, wait_status); };
  tree->last_exited = [this, id](int wait_status) { on_last_exit(id, wait_status); };
  const bool is_restart = instance.start.has_value();
  if (is_restart) {
    tree->for_jobs = running.tree->for_jobs;
    instance.cpu_time += running.tree->cpu_time;
    instance.uncertain += running.tree->uncertain;
    tree->activity = running.tree->activity;
    instance.end.reset();
    instance.exit.reset();
    ++instance.restarts;
    cancel(running.next_step);
    running = {.timeout = running.timeout, .restarted_at = std::move(running.restarted_at)};
  } else {
    instance.start = worker_.events.now();
    boots_[instance.host].note_first_start(id);
  }
  running.tree = tree;
  if (task.timeout) tree->deadline = later(*instance.start, *task.timeout);
  const bool on_console = console_ && &task == &experiment_.tasks.back();
  host.launch({task, instance.rank, on_console && console_->is_terminal(),
               must_flush_lines(experiment_, task), is_restart,
               [this, id, on_console, &host]() -> std::array<Fd, 3> {
                 if (on_console) return console_->connect(host);
                 return {Fd(checked(open(host.outside_path("/dev/null").c_str(), O_RDONLY | O_CLOEXEC),
                                    "open /dev/null")),
                         capture(id, Channel::out), capture(id, Channel::err)};
               }},
              running.tree);
  if (task.timeout && !running.timeout) {
    running.timeout = plan(later(*instance.start, *task.timeout), owner_of_host(instance.host),
                           [this, id] { on_timeout(id); });
  }
  if (task.is_service()) watch_readiness(id, host);
}

Fd JobRunner::capture(InstanceId id, Channel channel) {
  FdPair pipe = make_pipe();
  running_[id].outputs[index(channel)] = std::make_unique<OutputPipe>(
      worker_, std::move(pipe.first),
      [this, id, channel](std::string_view bytes) { on_output(id, channel, bytes); });
  // Both logs exist from the start.
  on_output(id, channel, "");
  return std::move(pipe.second);
}

void JobRunner::watch_readiness(InstanceId id, RunningHost& host) {
  const Instance& instance = (*this)[id];
  const auto port = instance.task->ready_port;
  if (!instance.task->ready_check.empty()) {
    running_[id].check = std::make_unique<ReadyCheck>(worker_, owner_of_host(instance.host), host, instance,
                                                      id, [this, id] { become_ready(id); });
  } else if (port ? host.await_port(*port) : !instance.task->ready_log) {
    become_ready(id);
  } else if (port) {
    awaiting_port_[{instance.host, *port}].push_back(id);
    host.on_serving = [this, where = instance.host](std::uint16_t served) {
      const auto waiting = awaiting_port_.extract({where, served});
      for (const InstanceId service : waiting ? waiting.mapped() : std::vector<InstanceId>())
        become_ready(service);
    };
  }
}

void JobRunner::on_output(InstanceId id, Channel channel, std::string_view bytes) {
  const Instance& instance = (*this)[id];
  worker_.recorder.output(instance.host, worker_.events.now(), id, channel, bytes);
  if (!bytes.empty()) hosts_[instance.host].check_output(bytes, *instance.task);
  const auto& awaited = instance.task->ready_log;
  if (!awaited || running_[id].is_ready || running_[id].crashed) return;
  std::string& tail = running_[id].tails[index(channel)];
  if (tail.append(bytes).find(*awaited) != std::string::npos) become_ready(id);
  tail.erase(0, tail.size() - std::min(tail.size(), awaited->size()));
}

void JobRunner::become_ready(InstanceId id) {
  if (worker_.is_stopping) return;
  Instance& instance = (*this)[id];
  running_[id].is_ready = true;
  if (!instance.ready) {
    instance.ready = worker_.events.now();
    announce(id);
  }
  if (!boots_[instance.host].is_booting()) return;
  plan(later(worker_.events.now(), experiment_.time.control_delay), owner_of_host(instance.host),
       [this, host = instance.host] { boot_on(host); });
}

void JobRunner::announce(InstanceId id, std::optional<std::string> failure) {
  const JobEvent event{worker_.events.now(), id, std::move(failure)};
  if (on_event) on_event(event);
  receive(event);
}

void JobRunner::receive(const JobEvent& event) {
  if (worker_.is_stopping) return on_stop_event(event);
  const bool had_failed = dependencies_.failure() != nullptr;
  dependencies_.enter(event);
  if (!had_failed && dependencies_.failure()) report_waits();
}

void JobRunner::end(InstanceId id) {
  Instance& instance = (*this)[id];
  instance.end = worker_.events.now();
  cancel(running_[id].timeout);
  running_[id].check.reset();
}

void JobRunner::cancel(std::optional<EventQueue::Handle>& planned) {
  if (!planned) return;
  worker_.events.cancel(*std::exchange(planned, std::nullopt));
  --pending_;
}

void JobRunner::on_first_exit(InstanceId id, int wait_status) {
  if (running_[id].crashed) return;
  Instance& instance = (*this)[id];
  const Task& task = *instance.task;
  instance.exit = shell_status(wait_status);
  if (task.is_service()) {
    // The first process is often only a shell, and it may leave a daemon behind.
    if (running_[id].is_ending) return signal_soon(id, SIGTERM);
    if (instance.exit != 0) end_service(id, wait_status, "it ");
    return;
  }
  end(id);
  if (task.expect && instance.exit != task.expect) {
    fail(id,
         describe_exit(wait_status) + (task.expect == 0 ? "" : fmt::format(", not with {}", *task.expect)));
  } else {
    announce(id);
  }
}

void JobRunner::on_last_exit(InstanceId id, int wait_status) {
  Running& running = running_[id];
  running.is_gone = true;
  if (running.crashed) return;
  if (!(*this)[id].end && !running.is_ending) end_service(id, wait_status, "its last process ");
  if (running.is_ending) after_ending(id);
}

void JobRunner::on_timeout(InstanceId id) {
  const Instance& instance = (*this)[id];
  running_[id].timeout.reset();
  // With `expect: any`, a timeout is simply how long the job runs.
  if (instance.task->expect) fail(id, "reached its timeout of " + to_text(*instance.task->timeout));
  hosts_[instance.host].kill(*running_[id].tree, SIGKILL, Whom::all);
}

void JobRunner::fail(InstanceId id, const std::string& what) {
  const Instance& instance = (*this)[id];
  announce(id, fmt::format("{} on {} {}", instance.task->title(), instance.label(experiment_.grid), what));
}

void JobRunner::crash(HostId id) {
  HostBoot& boot = boots_[id];
  if (!boot.crash()) return;
  for (const InstanceId instance : boot.started()) {
    Running& running = running_.at(instance);
    running.crashed = true;
    running.check.reset();
    cancel(running.next_step);
  }
  if (RunningHost* host = hosts_.find(id)) host->crash();
  for (const InstanceId instance : boot.started()) {
    running_.at(instance).is_ready = false;
    if ((*this)[instance].end || (*this)[instance].task->is_service()) continue;
    (*this)[instance].exit = 128 + SIGKILL;
    end_by_crash(instance, "died when its host crashed");
  }
  std::erase_if(awaiting_port_, [&](const auto& entry) { return entry.first.first == id; });
}

void JobRunner::end_by_crash(InstanceId id, const std::string& what) {
  end(id);
  if ((*this)[id].task->expect) {
    fail(id, what);
  } else {
    announce(id);
  }
}

void JobRunner::reboot(HostId id) {
  if (!boots_[id].reboot([this](InstanceId instance) { return (*this)[instance].task->is_service(); }))
    return;
  if (RunningHost* host = hosts_.find(id)) host->reboot();
  // The script may have more to say about the host at this instant.
  plan(worker_.events.now(), owner_of_host(id), [this, id] { boot_on(id); });
}

// A service waits for those on its host that were ready when it first started. That includes all that it is
// `after`, through any chain of jobs and hosts.
void JobRunner::boot_on(HostId id) {
  const auto waits_for = [this](InstanceId next, InstanceId other) {
    const auto& ready = (*this)[other].ready;
    return ready && ready < (*this)[next].start.value_or(kNever) && !running_.at(other).is_ready;
  };
  while (const auto next = boots_[id].take_next(waits_for)) launch(*next);
}

void JobRunner::conclude() {
  report_.end = dependencies_.end();
  if (const JobEvent* failure = dependencies_.failure()) {
    report_.status = Status::failed;
    report_.reason = failure->failure.value();
    report_.culprit = failure->instance;
  } else {
    report_.waiting.clear();
  }
}

void JobRunner::break_off(Status status, const std::string& reason) {
  report_.status = status;
  report_.reason = reason;
  report_.end = worker_.events.now();
  report_waits();
}

void JobRunner::report_waits() {
  report_.waiting =
      describe_waits(experiment_, report_.instances, dependencies_, hosts_, [this](InstanceId id) {
        const Running& running = running_.at(id);
        return Started{running.crashed ? nullptr : running.tree.get(),
                       running.check ? running.check->last_status() : std::nullopt};
      });
}

std::shared_ptr<ProcessTree> JobRunner::tree_of(InstanceId id) const {
  const auto found = running_.find(id);
  return found == running_.end() ? nullptr : found->second.tree;
}

void JobRunner::drain() {
  for (auto& [id, running] : running_) {
    for (const auto& output : running.outputs) {
      if (output) output->drain();
    }
  }
  if (console_) console_->drain();
}

void JobRunner::close() {
  drain();
  for (const auto& [id, running] : running_) {
    Instance& instance = (*this)[id];
    RunningHost* host = hosts_.find(instance.host);
    if (!host) continue;
    instance.uncertain += running.tree->uncertain;
    instance.cpu_time += host->cpu_time(*running.tree);
    for (const auto& [job, account] : running.tree->for_jobs)
      instance.for_jobs[job] = {host->cpu_time(account), account.uncertain};
  }
}

}  // namespace vgrid
