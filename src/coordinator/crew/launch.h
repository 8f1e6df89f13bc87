// Starts the members of a spread run.
#pragma once

#include <memory>

#include "coordinator/crew/roster.h"
#include "core/subprocess.h"

namespace vgrid::crew {

/// Runs mpirun or, in a batch job, rank 0 alone. That rank calls the Line with the given name.
std::unique_ptr<Subprocess> launch_members(const Roster& roster, const std::string& line_name,
                                           const std::filesystem::path& scratch);

/// In a batch job, for each rank but 0.
[[noreturn]] void become_member();

/// Whether this machine can launch them.
bool has_mpirun();

}  // namespace vgrid::crew
