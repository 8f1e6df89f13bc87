// Turns a child of a host's process 1 into the program of a job or service.
#pragma once

#include <string>

namespace vgrid::launch {

/// A shell's status for a command that it cannot run.
constexpr int kCannotRun = 127;

/// Whether `rdtsc` must fault. A virtual machine's counter is virtual already.
enum class Clock { trapped, own };

/// The process has its stdin, stdout and stderr. Throws if the program cannot start.
[[noreturn]] void become_program(const std::string& request, Clock clock);

}  // namespace vgrid::launch
