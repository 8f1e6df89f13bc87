// Writes an experiment back as a file, with every default and variable filled in.
#pragma once

#include "grid/experiment.h"

namespace vgrid {

/// Loading this text gives the same experiment.
std::string resolved_yaml(const Experiment& experiment);

}  // namespace vgrid
