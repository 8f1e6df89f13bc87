// The jobs and services on one worker's hosts: it starts them, and announces each end, readiness or failure
// as a JobEvent. Whatever one of them sets off, the end of the run too, comes `control_delay` later on every
// worker.
#pragma once

#include "coordinator/jobs/console.h"
#include "coordinator/jobs/dependency_tracker.h"
#include "coordinator/jobs/host_boot.h"
#include "coordinator/jobs/host_pool.h"
#include "coordinator/jobs/ready_check.h"

namespace vgrid {

class JobRunner {
 public:
  JobRunner(const Experiment& experiment, Worker& worker, HostPool& hosts, Console* console,
            RunReport& report);

  DependencyTracker& dependencies() { return dependencies_; }
  /// Nothing happens from this time on. `kNever` until the run's outcome is known.
  Instant closing_time() const { return later(dependencies_.end(), experiment_.time.control_delay); }
  /// Whether no start or timeout is still to come.
  bool is_idle() const { return pending_ == 0; }
  Instant last_change() const { return last_change_; }

  /// Takes the job events of this worker's instances, for the other workers.
  std::function<void(const JobEvent&)> on_event;
  /// Takes one of theirs.
  void receive(const JobEvent& event);

  void crash(HostId id);
  /// Starts the services of a host that has crashed again.
  void reboot(HostId id);
  void act(const TaskAction& action, const std::vector<HostId>& hosts);

  /// Puts the outcome that the job events lead to into the report.
  void conclude();
  /// Puts another end there, with who waits for what.
  void break_off(RunReport::Status status, const std::string& reason);
  /// Completes the report and the logs.
  void close();

  // For the Shutdown, which follows `close`.
  /// Null for an instance that has not started on this worker.
  std::shared_ptr<ProcessTree> tree_of(InstanceId id) const;
  void announce(InstanceId id, std::optional<std::string> failure = {});
  /// Takes every job event from then on, of any worker.
  std::function<void(const JobEvent&)> on_stop_event;
  /// Brings the logs up to date.
  void drain();

 private:
  struct Running {
    std::shared_ptr<ProcessTree> tree;
    std::array<std::unique_ptr<OutputPipe>, 2> outputs;
    /// The end of each output, in case a ready text is split between two writes.
    std::array<std::string, 2> tails;
    std::optional<EventQueue::Handle> timeout;
    bool is_ready = false;
    /// Its processes end because the host does.
    bool crashed = false;
    /// When events last sent it each signal.
    std::map<int, Instant> signalled_at;
    std::unique_ptr<ReadyCheck> check;
    /// Its last process has exited.
    bool is_gone = false;
    /// A service is being ended on purpose, or has been. It starts again this long after its last exit.
    bool is_ending = false;
    std::optional<Duration> pause_before_start;
    /// The SIGKILL of a service that is told to stop, or its next start.
    std::optional<EventQueue::Handle> next_step;
    /// When `restart` has last started it.
    std::deque<Instant> restarted_at;
  };

  Instance& operator[](InstanceId id) { return report_.instances[index(id)]; }
  Owner owner_of_host(HostId host) const { return owner_of(experiment_.grid[host].node); }
  EventQueue::Handle plan(Instant time, Owner owner, std::function<void()> action);
  EventQueue::Handle plan_at(const EventQueue::Key& key, Owner owner, std::function<void()> action);

  void plan_start(std::size_t task, Instant earliest);
  void expect_hosts(const Task& task);
  void start(InstanceId id);
  void launch(InstanceId id);
  void boot_on(HostId id);
  Fd capture(InstanceId id, Channel channel);
  void watch_readiness(InstanceId id, RunningHost& host);
  void on_output(InstanceId id, Channel channel, std::string_view bytes);
  void on_first_exit(InstanceId id, int wait_status);
  void on_last_exit(InstanceId id, int wait_status);
  void on_timeout(InstanceId id);
  void become_ready(InstanceId id);
  void end(InstanceId id);
  void end_by_crash(InstanceId id, const std::string& what);
  void fail(InstanceId id, const std::string& what);
  void report_waits();
  void cancel(std::optional<EventQueue::Handle>& planned);

  // service_control.cpp
  bool act_on(InstanceId id, const TaskAction& action);
  void stop_service(InstanceId id, std::optional<Duration> pause_before_start);
  void start_service(InstanceId id);
  void end_service(InstanceId id, int wait_status, const std::string& subject);
  void signal_soon(InstanceId id, int signal);
  void after_ending(InstanceId id);

  const Experiment& experiment_;
  HostPool& hosts_;
  Worker& worker_;
  Console* console_;
  RunReport& report_;
  DependencyTracker dependencies_;
  std::map<InstanceId, Running> running_;
  std::map<HostId, HostBoot> boots_;
  /// The services that were told to stop before their first start, each with whether that start has been due.
  std::map<InstanceId, bool> held_back_;
  std::map<std::pair<HostId, std::uint16_t>, std::vector<InstanceId>> awaiting_port_;
  std::size_t pending_ = 0;
  Instant last_change_{};
};

}  // namespace vgrid
