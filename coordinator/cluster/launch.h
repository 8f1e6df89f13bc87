// Starts the ranks of a run on several workers.
#pragma once

#include <memory>

#include "coordinator/cluster/host_list.h"
#include "core/subprocess.h"

namespace vgrid::cluster {

/// Runs mpirun or, in a batch job, rank 0 alone. That rank connects to the ControlSocket of the given name.
std::unique_ptr<Subprocess> launch_ranks(const HostList& host_list, const std::string& socket_name,
                                         const std::filesystem::path& scratch);

/// In a batch job, for each rank but 0.
[[noreturn]] void become_rank();

/// Whether this machine can launch them.
bool has_mpirun();

}  // namespace vgrid::cluster
