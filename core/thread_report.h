// What a guest's thread is doing, for the report of a run that has failed.
#pragma once

#include <string>
#include <vector>

namespace vgrid {

struct ThreadReport {
  /// The first are likeliest to tell what has gone wrong.
  enum class Kind { crashed, spinning, main_thread, other };

  /// "sleep (pid 7) waits in clock_nanosleep".
  std::string text;
  Kind kind = Kind::other;
  std::string program;
  /// The innermost frame first.
  std::vector<std::string> stack;
  /// It is a service's thread, and works for a job.
  bool has_client = false;
};

}  // namespace vgrid
