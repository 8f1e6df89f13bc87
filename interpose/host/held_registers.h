// Reads the registers of a thread that does not have the turn, and leaves it as it was.
#pragma once

#include "interpose/task/thread.h"

namespace vgrid {

/// Nothing if that could change what the thread does next. `while_stopped` may make other ptrace requests.
std::optional<user_regs_struct> held_registers(Thread& thread,
                                               const std::function<void()>& while_stopped = nullptr);

}  // namespace vgrid
