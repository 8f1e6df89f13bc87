// What this machine can do for vgrid, found by trying it.
#pragma once

#include <string>
#include <vector>

namespace vgrid {

struct Finding {
  std::string subject;
  bool holds;
  /// No run works without it.
  bool essential;
  /// What it means if it does not hold, and how to mend it.
  std::string advice;
};

std::vector<Finding> diagnose_machine();

/// The page of intercepted system calls, in Markdown.
std::string describe_calls();

}  // namespace vgrid
