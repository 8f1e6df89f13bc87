// Reads sites, hosts, routers and links.
#pragma once

#include "grid/experiment.h"
#include "grid/yaml/value.h"

namespace vgrid {

/// Takes the keys `defaults`, `sites`, `routers` and `links` from the top level of a file.
Grid read_grid(const yaml::Fields& top);

}  // namespace vgrid
