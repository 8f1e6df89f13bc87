// Says what threads are doing and where, for a run that has failed.
#pragma once

#include "interpose/task/process_table.h"

namespace vgrid {

/// Each stack that it reads counts `stacks_left` down.
std::vector<ThreadReport> describe_threads(const ProcessTable& processes, const ProcessTree& tree,
                                           Instant now, std::size_t& stacks_left);

/// For a thread that is about to take this signal. If it has no handler, its process tree keeps its stack.
void note_crash(Thread& thread, int signal, Instant now);

}  // namespace vgrid
