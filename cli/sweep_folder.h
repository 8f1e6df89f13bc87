// Turns the arguments of `vgrid sweep` into a folder with a plan: a new one, or one that is to be resumed.
#pragma once

#include "cli/commands.h"
#include "core/fd.h"
#include "report/sweep/sweep_results.h"

namespace vgrid {

struct SweepFolder {
  /// Keeps other sweeps out while any copy of it is open.
  Fd lock;
  sweep::SweepResults results;
};

/// Every combination is checked before anything is written. Each is then kept as a resolved experiment, so a
/// change to the file cannot reach a sweep that is under way.
SweepFolder open_sweep(const SweepArguments& arguments);

}  // namespace vgrid
