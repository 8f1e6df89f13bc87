// Whether this machine's limits can hold a run.
#pragma once

#include "grid/experiment.h"

namespace vgrid {

/// Throws a MachineError that names each limit that is too low, and the value needed. It counts only what is
/// certain: the hosts that run something, and one process for each instance that must exist at one time.
void check_machine_limits(const Experiment& experiment);

/// The hard RLIMIT_NOFILE, which a worker raises its own to.
std::size_t descriptor_limit();
/// The size of each host's DescriptorCache. It is the same however the hosts are spread over workers.
std::size_t descriptors_kept_by_host(const Experiment& experiment);

}  // namespace vgrid
