// Stops a worker's services once the run has ended, as systemd would, so that they can write what they hold.
//
// A service's first process gets SIGTERM. The others get it once that has gone, as it is often only a shell.
// Whatever is left after `time.stop_timeout` is killed. None of this changes the run's outcome or its times.
#pragma once

#include "coordinator/jobs/job_runner.h"
#include "coordinator/jobs/stop_order.h"

namespace vgrid {

class Shutdown {
 public:
  /// What jobs have left running is killed at `begin`.
  Shutdown(const Experiment& experiment, Worker& worker, HostPool& hosts, JobRunner& runner,
           std::vector<Instance>& instances, Instant begin);
  Shutdown(const Shutdown&) = delete;

  /// Nothing happens from this time on. `kNever` until all workers' services have stopped.
  Instant end() const { return order_.end(); }

 private:
  void plan(InstanceId id, Instant time, std::function<void()> action);
  void take_over(InstanceId id);
  void stop(InstanceId id);
  void signal_at(InstanceId id, Instant time, int signal, Whom whom);

  const Experiment& experiment_;
  HostPool& hosts_;
  JobRunner& runner_;
  std::vector<Instance>& instances_;
  EventQueue& events_;
  StopOrder order_;
  /// Instances whose first process is still there.
  std::set<InstanceId> led_;
  /// Instances that have been told to stop, and have not.
  std::set<InstanceId> stopping_;
};

}  // namespace vgrid
