// Gets the workers ready for a run: checks their machines, calibrates them, and copies to them what they
// cannot see of the input and the set-up steps.
#pragma once

#include "coordinator/cluster/cluster.h"

namespace vgrid::cluster {

/// Returns each worker's configuration, which has not been sent. Throws if the run cannot be done.
std::vector<RunConfiguration> stage_run(Cluster& cluster, const Experiment& experiment,
                                        const Partition& partition, Recorder& recorder,
                                        const RunOptions& options);

}  // namespace vgrid::cluster
