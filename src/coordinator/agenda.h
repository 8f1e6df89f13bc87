// The jobs and services of a run: when each starts, and what its end or readiness leads to.
// Whatever one of them sets off comes `control_delay` later, as it would from another worker.
#pragma once

#include "coordinator/console.h"
#include "coordinator/hosts.h"

namespace vgrid {

class Agenda {
 public:
  Agenda(const Experiment& experiment, Hosts& hosts, Console* console, RunReport& report);

  bool is_over() const { return over_; }
  /// Whether no start or timeout is still to come.
  bool is_idle() const { return pending_ == 0; }
  Instant last_change() const { return last_change_; }
  std::size_t jobs() const { return jobs_; }
  std::size_t jobs_ended() const { return jobs_ended_; }

  // These are in agenda_failures.cpp.
  void crash(HostId id);
  /// Starts the services of a host that has crashed again.
  void reboot(HostId id);
  void signal(const TaskSignal& signal, const std::vector<HostId>& hosts);

  /// Puts an end other than success into the report, with who waits for what.
  void conclude(RunReport::Status status, const std::string& reason);
  /// Completes the report and the logs.
  void close();

 private:
  struct TaskState {
    std::size_t first_instance = 0;
    /// Instances that have not yet ended well, or become ready.
    std::size_t unmet = 0;
    std::size_t awaited_tasks = 0;
    std::vector<std::size_t> followers;
  };
  struct Running {
    std::shared_ptr<Lineage> lineage;
    std::array<std::unique_ptr<OutputPipe>, 2> outputs;
    /// The end of each output, in case a ready text is split between two writes.
    std::array<std::string, 2> tails;
    std::optional<EventQueue::Key> timeout;
    bool is_ready = false;
    /// Its processes end because the host does.
    bool crashed = false;
    /// An event has sent it a signal.
    bool signalled = false;
  };
  struct HostState {
    bool down = false;
    /// In the order of their first start.
    std::vector<InstanceId> started;
    /// Services whose time came while the host was down or booting.
    std::vector<InstanceId> put_off;
    std::deque<InstanceId> booting;
  };

  Instance& operator[](InstanceId id) { return report_.instances[index(id)]; }
  std::size_t task_of(const Instance& instance) const { return instance.task - experiment_.tasks.data(); }
  EventQueue::Key plan(Instant time, Owner owner, std::function<void()> action);

  void plan_start(std::size_t task, Instant earliest);
  void start(InstanceId id);
  void launch(InstanceId id);
  void boot_on(HostId id);
  Fd capture(InstanceId id, Channel channel);
  void watch_readiness(InstanceId id, GuestHost& guests);
  void on_output(InstanceId id, Channel channel, std::string_view bytes);
  void on_first_exit(InstanceId id, int wait_status);
  void on_last_exit(InstanceId id);
  void on_timeout(InstanceId id);
  void become_ready(InstanceId id);
  void end(InstanceId id);
  void end_by_crash(InstanceId id, const std::string& what);
  void end_service(InstanceId id, const std::string& how);
  void count_job_done(const Instance& instance);
  void meet(const Instance& instance);
  void fail(InstanceId id, const std::string& what);
  std::vector<std::string> describe_waits() const;

  const Experiment& experiment_;
  Hosts& hosts_;
  Worker& worker_;
  Console* console_;
  RunReport& report_;
  std::vector<TaskState> tasks_;
  std::map<InstanceId, Running> running_;
  std::map<HostId, HostState> host_states_;
  std::map<std::pair<HostId, std::uint16_t>, std::vector<InstanceId>> awaiting_port_;
  std::size_t jobs_ = 0;
  std::size_t jobs_ended_ = 0;
  std::size_t pending_ = 0;
  Instant last_change_{};
  bool over_ = false;
};

}  // namespace vgrid
