// Makes a short account of who was waiting for what, by putting like threads together.
#pragma once

#include "grid/run_report.h"

namespace vgrid {

/// Threads of one program with the same stack, or a waiter that has none.
using WaiterGroup = std::vector<const Waiter*>;

/// Those that are likeliest to tell what has gone wrong come first.
std::vector<WaiterGroup> group_waiters(const std::vector<Waiter>& waiters);
std::vector<std::string> waiter_lines(const std::vector<Waiter>& waiters);
/// For a terminal.
std::string waiters_text(const std::vector<Waiter>& waiters);

}  // namespace vgrid
