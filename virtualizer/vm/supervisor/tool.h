// Runs one of the programs that set virtual machines up.
#pragma once

#include <fmt/format.h>

#include "core/errors.h"
#include "core/subprocess.h"

namespace vgrid::vm {

inline void run_tool(const std::vector<std::string>& words) {
  Subprocess tool(words, {});
  if (tool.wait() != 0) throw MachineError(fmt::format("{} failed: {}", words[0], tool.words()));
}

}  // namespace vgrid::vm
