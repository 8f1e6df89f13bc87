// Says in words who is waiting for what, for a run that has failed or cannot go on.
#pragma once

#include "coordinator/jobs/dependency_tracker.h"
#include "coordinator/jobs/host_pool.h"

namespace vgrid {

/// The processes of an instance that has started. Null if they went down with their host.
using TreeFinder = std::function<const ProcessTree*(InstanceId)>;

/// Lines on this worker's jobs, and then on its services.
std::vector<std::string> describe_waits(const Experiment& experiment, const std::vector<Instance>& instances,
                                        const DependencyTracker& dependencies, HostPool& hosts,
                                        const TreeFinder& tree_of);

}  // namespace vgrid
