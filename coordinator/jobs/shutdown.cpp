#include "coordinator/jobs/shutdown.h"

#include <csignal>

#include "core/subprocess.h"

namespace vgrid {

Shutdown::Shutdown(const Experiment& experiment, Worker& worker, HostPool& hosts, JobRunner& runner,
                   std::vector<Instance>& instances, Instant begin)
    : experiment_(experiment),
      hosts_(hosts),
      runner_(runner),
      instances_(instances),
      events_(worker.events),
      order_(experiment.tasks, experiment.time.control_delay, [this](std::size_t task, Instant at) {
        const Task& service = experiment_.tasks[task];
        for (std::size_t rank = 0; rank < service.hosts.size() * service.count; ++rank) {
          const auto id = static_cast<InstanceId>(index(runner_.dependencies().first_instance(task)) + rank);
          if (hosts_.is_here(instances_[index(id)].host)) plan(id, at, [this, id] { stop(id); });
        }
      }) {
  worker.is_stopping = true;
  runner.on_stop_event = [this](const JobEvent& event) {
    order_.stopped(instances_[index(event.instance)].task - experiment_.tasks.data(), event.at);
  };
  for (std::size_t number = 0; number < instances.size(); ++number) {
    const auto id = static_cast<InstanceId>(number);
    const auto tree = runner.tree_of(id);
    if (!tree) continue;
    take_over(id);
    if (!tree->is_service && tree->alive > 0)
      plan(id, begin, [this, id] { signal_at(id, events_.now(), SIGKILL, Whom::all); });
  }
  order_.begin(begin);
}

// Its place in the order must not depend on the workers, or be that of a start that is still planned.
void Shutdown::plan(InstanceId id, Instant time, std::function<void()> action) {
  events_.insert({time, Owner::job_runner, instances_.size() + index(id)},
                 owner_of(experiment_.grid[instances_[index(id)].host].node), std::move(action));
}

// A service keeps no `end`. Its `exit` tells the metrics whether its output is whole.
void Shutdown::take_over(InstanceId id) {
  Instance& instance = instances_[index(id)];
  ProcessTree& tree = *runner_.tree_of(id);
  if (!instance.exit) led_.insert(id);
  const bool keeps_exit = !instance.task->is_service() || instance.end;
  if (!keeps_exit) instance.exit.reset();
  tree.first_exited = [this, id, keeps_exit, &instance](int wait_status) {
    led_.erase(id);
    if (!keeps_exit && shell_status(wait_status) < 128) instance.exit = shell_status(wait_status);
    if (stopping_.contains(id)) signal_at(id, events_.now(), SIGTERM, Whom::all);
  };
  tree.last_exited = [this, id, keeps_exit, &instance](int wait_status) {
    if (!keeps_exit && !instance.exit) instance.exit = shell_status(wait_status);
    if (stopping_.erase(id) > 0) runner_.announce(id);
  };
}

void Shutdown::stop(InstanceId id) {
  const auto tree = runner_.tree_of(id);
  if (!tree || tree->alive == 0) return runner_.announce(id);
  stopping_.insert(id);
  const Instant now = events_.now();
  signal_at(id, now, SIGTERM, led_.contains(id) ? Whom::first : Whom::all);
  // A process that is stopped could not act on it.
  signal_at(id, now, SIGCONT, Whom::all);
  signal_at(id, later(now, experiment_.time.stop_timeout), SIGKILL, Whom::all);
}

void Shutdown::signal_at(InstanceId id, Instant time, int signal, Whom whom) {
  const HostId host = instances_[index(id)].host;
  events_.schedule(time, owner_of(experiment_.grid[host].node), [this, id, host, signal, whom] {
    if (const auto tree = runner_.tree_of(id); tree->alive > 0) hosts_[host].kill(*tree, signal, whom);
  });
}

}  // namespace vgrid
