// Writes a core file of a process that is held, as gdb's gcore would. gdb itself cannot attach, as vgrid is
// the tracer.
#pragma once

#include "interpose/task/thread.h"

namespace vgrid {

void write_core_file(Process& process, const Fd& file);

}  // namespace vgrid
