// Holds the routes of an imported grid against SimGrid's, and reports those that differ.
#pragma once

#include "grid/experiment.h"
#include "grid/import/layout.h"
#include "grid/import/simgrid/platform.h"

namespace vgrid::importer {

void compare_routes(const Platform& platform, const Layout& layout, const Grid& grid, Notes& notes);

}  // namespace vgrid::importer
