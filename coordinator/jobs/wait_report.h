// Says in words who is waiting for what, for a run that has failed or cannot go on.
#pragma once

#include "coordinator/jobs/dependency_tracker.h"
#include "coordinator/jobs/host_pool.h"

namespace vgrid {

struct Started {
  /// Null if its host has crashed.
  const ProcessTree* tree;
  /// What its `ready` command gave last.
  std::optional<int> check_status;
};
using TreeFinder = std::function<Started(InstanceId)>;

/// Lines on this worker's jobs, and then on its services.
std::vector<Waiter> describe_waits(const Experiment& experiment, const std::vector<Instance>& instances,
                                   const DependencyTracker& dependencies, HostPool& hosts,
                                   const TreeFinder& tree_of);

}  // namespace vgrid
