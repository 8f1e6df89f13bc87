// Reads the flags that make a sweep a search.
#pragma once

#include "cli/commands.h"
#include "report/sweep/plan.h"

namespace vgrid {

/// How many runs of each combination the plan has.
std::int64_t repeats_of(const SweepArguments& arguments);
/// Nothing for a plain sweep. `metrics` are those of the plan. Throws InputError.
std::optional<sweep::Goal> goal_of(const SweepArguments& arguments, std::vector<sweep::Column> metrics);

}  // namespace vgrid
