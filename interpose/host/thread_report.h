// Says in words what threads wait for, for the report of a run that has failed.
#pragma once

#include "interpose/task/process_table.h"

namespace vgrid {

/// One line for each thread of a process tree.
std::vector<std::string> describe_threads(const ProcessTable& processes, const ProcessTree& tree,
                                          Instant now);

}  // namespace vgrid
