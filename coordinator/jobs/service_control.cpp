// The part of the JobRunner that stops, starts and signals what is running, as systemd would.
#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "coordinator/jobs/job_runner.h"
#include "coordinator/jobs/service_exit.h"

namespace vgrid {

void JobRunner::act(const TaskAction& action, const std::vector<HostId>& hosts) {
  const auto task = std::ranges::find(experiment_.tasks, action.task, &Task::name);
  const std::size_t first = index(dependencies_.first_instance(task - experiment_.tasks.begin()));
  std::size_t here = 0;
  bool has_acted = false;
  for (std::size_t rank = 0; rank < task->hosts.size() * task->count; ++rank) {
    const auto id = static_cast<InstanceId>(first + rank);
    if (!std::ranges::binary_search(hosts, (*this)[id].host) || !hosts_.is_here((*this)[id].host)) continue;
    ++here;
    has_acted = act_on(id, action) || has_acted;
  }
  if (has_acted || here == 0 || action.kind != TaskAction::Kind::signal) return;
  worker_.recorder.warn(fmt::format("{} had no process{} at {:g} s, when it was to get a signal", action.task,
                                    here < hosts.size() * task->count ? " on some of its hosts" : "",
                                    to_seconds(worker_.events.now())));
}

// Returns whether there was a process to act on.
bool JobRunner::act_on(InstanceId id, const TaskAction& action) {
  using Kind = TaskAction::Kind;
  if (!running_.contains(id)) {
    if (action.kind == Kind::stop) held_back_.try_emplace(id, false);
    const auto held = action.kind == Kind::start || action.kind == Kind::restart
                          ? held_back_.extract(id)
                          : decltype(held_back_)::node_type();
    if (held && held.mapped()) start(id);
    return false;
  }
  Running& running = running_.at(id);
  if (running.crashed) return false;
  if (action.kind == Kind::stop || action.kind == Kind::restart) stop_service(id, std::nullopt);
  if (action.kind == Kind::start || action.kind == Kind::restart) start_service(id);
  const int signal = action.kind == Kind::pause    ? SIGSTOP
                     : action.kind == Kind::resume ? SIGCONT
                                                   : action.signal;
  if (signal == 0 || running.tree->alive == 0) return false;
  if (action.kind == Kind::signal) running.signalled_at[signal] = worker_.events.now();
  hosts_[(*this)[id].host].kill(*running.tree, signal, action.is_for_main ? Whom::first : Whom::all);
  return true;
}

void JobRunner::stop_service(InstanceId id, std::optional<Duration> pause_before_start) {
  Running& running = running_.at(id);
  running.pause_before_start = pause_before_start;
  if (running.is_gone) cancel(running.next_step);
  if (std::exchange(running.is_ending, true) || running.is_gone) return;
  const Instant now = worker_.events.now();
  running.next_step =
      plan(later(now, experiment_.time.stop_timeout), owner_of_host((*this)[id].host), [this, id] {
        running_.at(id).next_step.reset();
        signal_soon(id, SIGKILL);
      });
  const auto tree = running.tree;
  RunningHost& host = hosts_[(*this)[id].host];
  host.kill(*tree, SIGTERM, (*this)[id].exit ? Whom::all : Whom::first);
  // A process that is stopped could not act on it.
  if (tree->alive > 0) host.kill(*tree, SIGCONT, Whom::all);
}

void JobRunner::start_service(InstanceId id) {
  Running& running = running_.at(id);
  if (!running.is_ending && !(*this)[id].end) return;
  stop_service(id, 0s);
  running.restarted_at.clear();
  if (running.is_gone) after_ending(id);
}

// It comes as an event, since a host's processes must not be killed while one of them is being reaped.
void JobRunner::signal_soon(InstanceId id, int signal) {
  const HostId host = (*this)[id].host;
  plan(worker_.events.now(), owner_of_host(host), [this, host, signal, tree = running_.at(id).tree] {
    if (tree->alive > 0) hosts_[host].kill(*tree, signal, Whom::all);
  });
}

void JobRunner::after_ending(InstanceId id) {
  Running& running = running_.at(id);
  if (!(*this)[id].end) end(id);
  cancel(running.next_step);
  if (!running.pause_before_start) return;
  running.next_step = plan(later(worker_.events.now(), *running.pause_before_start),
                           owner_of_host((*this)[id].host), [this, id] {
                             running_.at(id).next_step.reset();
                             launch(id);
                           });
}

void JobRunner::end_service(InstanceId id, int wait_status, const std::string& subject) {
  // The limit on restarts is systemd's.
  constexpr std::size_t kMostRestarts = 5;
  constexpr Duration kWithin = 10s;
  end(id);
  Running& running = running_.at(id);
  const Task& task = *(*this)[id].task;
  const Instant now = worker_.events.now();
  const auto explains = [&](const auto& sent) {
    return is_ended_by(sent.first, now - sent.second, wait_status, experiment_.time.stop_timeout);
  };
  const bool is_explained = std::ranges::any_of(running.signalled_at, explains);
  const std::string death = "died: " + subject + describe_exit(wait_status);
  if (task.restart == Task::Restart::no ||
      (task.restart == Task::Restart::on_failure && is_clean_exit(wait_status))) {
    if (!is_explained) fail(id, death);
    return;
  }
  std::erase_if(running.restarted_at, [&](Instant then) { return now - then > kWithin; });
  if (running.restarted_at.size() == kMostRestarts && !is_explained)
    return fail(id, fmt::format("{}, after {} restarts within {} s", death, kMostRestarts, kWithin / 1s));
  if (!is_explained) running.restarted_at.push_back(now);
  running.is_ending = true;
  running.pause_before_start = task.restart_delay;
  signal_soon(id, SIGKILL);
}

}  // namespace vgrid
