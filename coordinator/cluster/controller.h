// The controller's part in a run over several workers: it gathers their records, files and reports into one.
#pragma once

#include "coordinator/cluster/cluster.h"

namespace vgrid::cluster {

/// As `run_experiment`, but throws if the run cannot begin. `keep` gets the report so far when the run has to
/// be cut short, since a batch system may not leave time for more.
RunReport run_on_cluster(Cluster& cluster, const Experiment& experiment, const Partition& partition,
                         Recorder& recorder, const RunOptions& options,
                         const std::function<void(const RunReport&)>& keep);

}  // namespace vgrid::cluster
