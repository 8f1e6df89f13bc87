// From the arguments of `vgrid sweep` to its combinations, their seeds and their experiments.
#pragma once

#include "cli/commands.h"
#include "report/sweep/plan.h"

namespace vgrid {

struct SweepDesign {
  sweep::Plan plan;
  /// For each point, the resolved file.
  std::vector<std::string> experiments;
  /// Whether these depend on the plan's date.
  bool starts_now = false;
};

/// Throws InputError if any combination is bad. `date` stands for `start: now`.
SweepDesign design_sweep(const SweepArguments& arguments, Date date);

}  // namespace vgrid
