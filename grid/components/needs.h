// Checks that the packages which jobs, services and steps need are where they will run.
#pragma once

#include "grid/experiment.h"

namespace vgrid {

/// Throws one InputError that names all that is missing.
void check_needs(const Experiment& experiment);

}  // namespace vgrid
