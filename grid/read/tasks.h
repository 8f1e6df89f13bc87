// Reads services, jobs and the steps of the set-up.
#pragma once

#include "grid/components/fragments.h"
#include "grid/experiment.h"

namespace vgrid {

/// Fills in the experiment's `tasks` and `setup`. Its grid and time must have been read.
void read_tasks(const std::vector<Fragment>& fragments, Experiment& experiment);

}  // namespace vgrid
