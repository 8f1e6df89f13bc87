// Reads services and jobs, and checks that each can start.
#pragma once

#include "grid/experiment.h"
#include "grid/yaml/value.h"

namespace vgrid {

/// Takes the keys `services` and `jobs` from the top level of a file.
std::vector<Task> read_tasks(const yaml::Fields& top, const Grid& grid, const TimeSpec& time);

}  // namespace vgrid
