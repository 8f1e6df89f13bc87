#include "coordinator/agenda.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include <cstring>

#include "coordinator/service_exit.h"
#include "core/errors.h"
#include "core/quantity.h"
#include "core/subprocess.h"

namespace vgrid {
namespace {

using Status = RunReport::Status;

std::string describe_exit(int wait_status) {
  if (WIFEXITED(wait_status)) return fmt::format("exited with status {}", WEXITSTATUS(wait_status));
  const char* name = sigabbrev_np(WTERMSIG(wait_status));
  return name ? fmt::format("was killed by SIG{}", name)
              : fmt::format("was killed by signal {}", WTERMSIG(wait_status));
}

// A program that is killed loses what it has buffered, and a metric would then take an old line for the last.
bool must_flush_lines(const Experiment& experiment, const Task& task) {
  const bool may_be_killed = task.is_service() || task.expect.value_or(128) >= 128;
  return may_be_killed && std::ranges::any_of(experiment.metrics, [&](const Metric& metric) {
           return metric.task == task.name && metric.pattern && !metric.in_errors;
         });
}

}  // namespace

Agenda::Agenda(const Experiment& experiment, Hosts& hosts, Console* console, RunReport& report)
    : experiment_(experiment),
      hosts_(hosts),
      worker_(hosts.worker()),
      console_(console),
      report_(report),
      ledger_(experiment, report.instances,
              [this](std::size_t task, Instant earliest) { plan_start(task, earliest); }) {
  worker_.jobs.find_job = [this](std::string_view name, std::size_t rank) -> std::optional<InstanceId> {
    const auto task = std::ranges::find(experiment_.tasks, name, &Task::name);
    if (task == experiment_.tasks.end() || task->is_service() || rank >= task->hosts.size() * task->count)
      return std::nullopt;
    return static_cast<InstanceId>(index(ledger_.first_instance(task - experiment_.tasks.begin())) + rank);
  };
  for (std::size_t task = 0; task < experiment.tasks.size(); ++task) {
    if (experiment.tasks[task].after.empty()) plan_start(task, Instant{});
  }
}

EventQueue::Key Agenda::plan(Instant time, Owner owner, std::function<void()> action) {
  const EventQueue::Key key = worker_.events.next_key(time, owner);
  plan_at(key, owner, std::move(action));
  return key;
}

void Agenda::plan_at(const EventQueue::Key& key, Owner owner, std::function<void()> action) {
  ++pending_;
  worker_.events.insert(key, owner, [this, action = std::move(action)] {
    --pending_;
    if (worker_.is_stopping) return;
    last_change_ = worker_.events.now();
    action();
  });
}

// A start's place in the order must not depend on which notice came last.
void Agenda::plan_start(std::size_t task, Instant earliest) {
  const Task& spec = experiment_.tasks[task];
  bool is_first = true;
  for (std::size_t rank = 0; rank < spec.hosts.size() * spec.count; ++rank) {
    const auto id = static_cast<InstanceId>(index(ledger_.first_instance(task)) + rank);
    const HostId host = (*this)[id].host;
    if (!is_here(host)) continue;
    plan_at({std::max(earliest, spec.at), Owner::agenda, index(id)}, owner_of_host(host),
            [this, id, &spec, is_first = std::exchange(is_first, false)] {
              if (is_first) expect_hosts(spec);
              start(id);
            });
  }
}

void Agenda::expect_hosts(const Task& task) {
  std::vector<HostId> hosts = task.hosts;
  std::erase_if(hosts, [this](HostId host) { return !is_here(host) || host_states_[host].down; });
  hosts_.expect(std::move(hosts));
}

void Agenda::start(InstanceId id) {
  Instance& instance = (*this)[id];
  HostState& state = host_states_[instance.host];
  if (instance.task->is_service() && (state.down || !state.booting.empty())) {
    state.put_off.push_back(id);
    if (!state.down) state.booting.push_back(id);
  } else if (state.down) {
    instance.start = worker_.events.now();
    running_[id].lineage = std::make_shared<Lineage>();
    end_by_crash(id, "could not start, as its host was down");
  } else {
    launch(id);
  }
}

void Agenda::launch(InstanceId id) {
  Instance& instance = (*this)[id];
  const Task& task = *instance.task;
  RunningHost& host = hosts_[instance.host];
  Running& running = running_[id];
  const auto lineage = std::make_shared<Lineage>();
  lineage->instance = id;
  lineage->is_service = task.is_service();
  lineage->first_exited = [this, id](int wait_status) { on_first_exit(id, wait_status); };
  lineage->last_exited = [this, id](int wait_status) { on_last_exit(id, wait_status); };
  const bool is_restart = instance.start.has_value();
  if (is_restart) {
    lineage->for_jobs = running.lineage->for_jobs;
    instance.cpu_time += running.lineage->cpu_time;
    instance.uncertain += running.lineage->uncertain;
    lineage->activity = running.lineage->activity;
    instance.end.reset();
    instance.exit.reset();
    running = {.timeout = running.timeout};
  } else {
    instance.start = worker_.events.now();
    host_states_[instance.host].started.push_back(id);
  }
  running.lineage = lineage;
  if (task.timeout) lineage->deadline = later(*instance.start, *task.timeout);
  const bool on_console = console_ && &task == &experiment_.tasks.back();
  host.launch({task, instance.rank, on_console && console_->is_terminal(),
               must_flush_lines(experiment_, task), is_restart,
               [this, id, on_console, &host]() -> std::array<Fd, 3> {
                 if (on_console) return console_->connect(host);
                 return {Fd(checked(open(host.outside_path("/dev/null").c_str(), O_RDONLY | O_CLOEXEC),
                                    "open /dev/null")),
                         capture(id, Channel::out), capture(id, Channel::err)};
               }},
              running.lineage);
  if (task.timeout && !running.timeout) {
    running.timeout = plan(later(*instance.start, *task.timeout), owner_of_host(instance.host),
                           [this, id] { on_timeout(id); });
  }
  if (task.is_service()) watch_readiness(id, host);
}

Fd Agenda::capture(InstanceId id, Channel channel) {
  FdPair pipe = make_pipe();
  running_[id].outputs[index(channel)] = std::make_unique<OutputPipe>(
      worker_.watcher, std::move(pipe.first),
      [this, id, channel](std::string_view bytes) { on_output(id, channel, bytes); });
  // Both logs exist from the start.
  on_output(id, channel, "");
  return std::move(pipe.second);
}

void Agenda::watch_readiness(InstanceId id, RunningHost& host) {
  const Instance& instance = (*this)[id];
  const auto port = instance.task->ready_port;
  if (port ? host.await_port(*port) : !instance.task->ready_log) {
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

void Agenda::on_output(InstanceId id, Channel channel, std::string_view bytes) {
  const Instance& instance = (*this)[id];
  worker_.recorder.output(instance.host, worker_.events.now(), id, channel, bytes);
  const auto& awaited = instance.task->ready_log;
  if (!awaited || running_[id].is_ready || running_[id].crashed) return;
  std::string& tail = running_[id].tails[index(channel)];
  if (tail.append(bytes).find(*awaited) != std::string::npos) become_ready(id);
  tail.erase(0, tail.size() - std::min(tail.size(), awaited->size()));
}

void Agenda::become_ready(InstanceId id) {
  if (worker_.is_stopping) return;
  Instance& instance = (*this)[id];
  running_[id].is_ready = true;
  if (!instance.ready) {
    instance.ready = worker_.events.now();
    give_notice(id);
  }
  if (host_states_[instance.host].booting.empty()) return;
  plan(later(worker_.events.now(), experiment_.time.control_delay), owner_of_host(instance.host),
       [this, host = instance.host] { boot_on(host); });
}

void Agenda::give_notice(InstanceId id, std::optional<std::string> failure) {
  const Notice notice{worker_.events.now(), id, std::move(failure)};
  if (on_notice) on_notice(notice);
  hear(notice);
}

void Agenda::hear(const Notice& notice) {
  if (worker_.is_stopping) return on_stop_notice(notice);
  const bool had_failed = ledger_.failure() != nullptr;
  ledger_.enter(notice);
  if (!had_failed && ledger_.failure()) report_.waiting = describe_waits();
}

void Agenda::end(InstanceId id) {
  Instance& instance = (*this)[id];
  instance.end = worker_.events.now();
  if (const auto timeout = std::exchange(running_[id].timeout, std::nullopt)) {
    worker_.events.cancel(*timeout);
    --pending_;
  }
}

void Agenda::on_first_exit(InstanceId id, int wait_status) {
  if (running_[id].crashed) return;
  Instance& instance = (*this)[id];
  const Task& task = *instance.task;
  instance.exit = shell_status(wait_status);
  if (task.is_service()) {
    // A service may leave a daemon behind.
    if (instance.exit != 0) end_service(id, wait_status, "it ");
    return;
  }
  end(id);
  if (task.expect && instance.exit != task.expect) {
    fail(id,
         describe_exit(wait_status) + (task.expect == 0 ? "" : fmt::format(", not with {}", *task.expect)));
  } else {
    give_notice(id);
  }
}

void Agenda::on_last_exit(InstanceId id, int wait_status) {
  if (!(*this)[id].end && !running_[id].crashed) end_service(id, wait_status, "its last process ");
}

void Agenda::end_service(InstanceId id, int wait_status, const std::string& subject) {
  end(id);
  const auto explains = [&](const auto& sent) {
    return is_ended_by(sent.first, worker_.events.now() - sent.second, wait_status,
                       experiment_.time.stop_timeout);
  };
  if (std::ranges::none_of(running_[id].signalled_at, explains))
    fail(id, "died: " + subject + describe_exit(wait_status));
}

void Agenda::on_timeout(InstanceId id) {
  const Instance& instance = (*this)[id];
  running_[id].timeout.reset();
  // With `expect: any`, a timeout is simply how long the job runs.
  if (instance.task->expect) fail(id, "reached its timeout of " + to_text(*instance.task->timeout));
  hosts_[instance.host].kill(*running_[id].lineage, SIGKILL, Whom::all);
}

void Agenda::fail(InstanceId id, const std::string& what) {
  const Instance& instance = (*this)[id];
  give_notice(id, fmt::format("{} on {} {}", instance.task->title(), instance.label(experiment_.grid), what));
}

void Agenda::conclude() {
  report_.end = ledger_.end();
  if (const Notice* failure = ledger_.failure()) {
    report_.status = Status::failed;
    report_.reason = failure->failure.value();
    report_.culprit = failure->instance;
  } else {
    report_.waiting.clear();
  }
}

void Agenda::break_off(Status status, const std::string& reason) {
  report_.status = status;
  report_.reason = reason;
  report_.end = worker_.events.now();
  report_.waiting = describe_waits();
}

std::vector<std::string> Agenda::describe_waits() const {
  std::vector<std::string> jobs;
  std::vector<std::string> services;
  for (std::size_t i = 0; i < report_.instances.size(); ++i) {
    const Instance& instance = report_.instances[i];
    const Task& task = *instance.task;
    if (!is_here(instance.host)) continue;
    std::vector<std::string>& lines = task.is_service() ? services : jobs;
    if (!instance.start && instance.rank == 0) {
      std::vector<std::string> awaited;
      for (const std::size_t before : task.after) {
        const Task& other = experiment_.tasks[before];
        if (!ledger_.is_met(before))
          awaited.push_back(other.title() + (other.is_service() ? " to be ready" : " to end"));
      }
      if (awaited.empty()) awaited.emplace_back("its start time");
      lines.push_back(fmt::format("{} waits for {}", task.title(), fmt::join(awaited, " and ")));
    }
    if (!instance.start || instance.end) continue;
    if (running_.at(static_cast<InstanceId>(i)).crashed) {
      lines.push_back(
          fmt::format("{} on {} went down with its host", task.title(), instance.label(experiment_.grid)));
      continue;
    }
    const std::string who = fmt::format("{} on {}", task.title(), instance.label(experiment_.grid));
    if (task.is_service() && !instance.ready) {
      lines.push_back(task.ready_port
                          ? fmt::format("{} has not opened port {}", who, *task.ready_port)
                          : fmt::format("{} has not printed {:?}", who, task.ready_log.value_or("")));
    }
    for (const std::string& thread :
         hosts_[instance.host].describe(*running_.at(static_cast<InstanceId>(i)).lineage)) {
      lines.push_back(fmt::format("{}: {}", who, thread));
    }
  }
  jobs.insert(jobs.end(), services.begin(), services.end());
  return jobs;
}

std::shared_ptr<Lineage> Agenda::lineage_of(InstanceId id) const {
  const auto found = running_.find(id);
  return found == running_.end() ? nullptr : found->second.lineage;
}

void Agenda::drain() {
  for (auto& [id, running] : running_) {
    for (const auto& output : running.outputs) {
      if (output) output->drain();
    }
  }
  if (console_) console_->drain();
}

void Agenda::close() {
  drain();
  for (const auto& [id, running] : running_) {
    Instance& instance = (*this)[id];
    RunningHost* host = hosts_.find(instance.host);
    if (!host) continue;
    instance.uncertain += running.lineage->uncertain;
    instance.cpu_time += host->cpu_time(*running.lineage);
    for (const auto& [job, account] : running.lineage->for_jobs)
      instance.for_jobs[job] = {host->cpu_time(account), account.uncertain};
  }
}

}  // namespace vgrid
