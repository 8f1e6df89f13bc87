// Reads `events`, `traces` and `traffic`.
#pragma once

#include "grid/components/fragments.h"
#include "grid/experiment.h"

namespace vgrid {

/// The experiment has its grid and its tasks.
Script read_script(const std::vector<Fragment>& fragments, const Experiment& experiment);

}  // namespace vgrid
