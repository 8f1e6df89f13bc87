// Writes an experiment back as a file, with every default and variable filled in.
#pragma once

#include "grid/experiment.h"

namespace vgrid {

/// Loading this text gives the same experiment.
std::string resolved_yaml(const Experiment& experiment);

/// The keys and values that an event's `set` would have.
std::vector<std::pair<std::string, std::vector<std::string>>> settings_of(const Change& change);

}  // namespace vgrid
