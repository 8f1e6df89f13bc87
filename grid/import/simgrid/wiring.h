// Turns the zones of a platform into one graph. A point's vertex has the point's index.
#pragma once

#include "grid/import/notes.h"
#include "grid/import/simgrid/platform.h"

namespace vgrid::importer {

Sketch wire_platform(const Platform& platform, Notes& notes);

}  // namespace vgrid::importer
