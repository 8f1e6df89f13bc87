// What `vgrid sweep --until-failure` does with the run that has failed.
#pragma once

#include "report/sweep/sweep_results.h"

namespace vgrid {

/// Drops the events that the failure does not need, by running the experiment without them, in `failure/` of
/// the sweep's folder. Returns what to tell the user, which ends in the command that repeats the failure.
std::string narrow_failure(const sweep::SweepResults& results, std::size_t point, std::size_t repeat);

}  // namespace vgrid
