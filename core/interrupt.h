// Ctrl-C and its like, turned into an orderly end of the run.
#pragma once

#include <exception>

namespace vgrid {

struct Interrupted : std::exception {};

/// From now on SIGINT, SIGTERM and SIGHUP are only noted. They still end a wait in the kernel.
void note_interrupts();
bool is_interrupted();
void throw_if_interrupted();

}  // namespace vgrid
