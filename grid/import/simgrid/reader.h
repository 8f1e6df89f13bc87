// Reads SimGrid's platform XML, of any version up to 4.1.
#pragma once

#include "grid/import/notes.h"
#include "grid/import/simgrid/platform.h"
#include "grid/import/source.h"

namespace vgrid::importer {

Platform read_platform(const Source& source, pugi::xml_node root, Notes& notes);

}  // namespace vgrid::importer
