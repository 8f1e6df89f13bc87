// Reads sites, hosts, routers and links.
#pragma once

#include "grid/components/fragments.h"
#include "grid/experiment.h"

namespace vgrid {

/// Takes the keys `defaults`, `sites`, `routers` and `links` from each fragment.
Grid read_grid(const std::vector<Fragment>& fragments);

}  // namespace vgrid
