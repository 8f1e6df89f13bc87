// An experiment as bytes, for the workers. Unlike resolved.yaml, it needs none of the files that it came
// from.
#pragma once

#include "grid/experiment.h"

namespace vgrid {

std::string pack_experiment(const Experiment& experiment);
Experiment unpack_experiment(std::string bytes);

std::string pack_events(const std::vector<Event>& events);
std::vector<Event> unpack_events(std::string bytes);

}  // namespace vgrid
