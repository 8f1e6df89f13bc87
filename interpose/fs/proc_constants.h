// The files of /proc whose real text is the same in every run on one machine. Any other that vgrid does not
// write itself makes a run not repeatable.
#pragma once

#include <sys/types.h>

#include <string>

namespace vgrid {

struct ProcPath {
  /// Such as "uptime", "net/dev" or "PID/status", by whichever process or thread it was reached.
  std::string name;
  /// The process or thread that "PID" stands for.
  pid_t id = 0;
  bool is_of_thread = false;

  static ProcPath of(std::string_view path);
};

bool is_constant(const ProcPath& path, mode_t mode);

}  // namespace vgrid
