// The text of an imported experiment file, made to be edited: hosts in ranges, and a line for each link.
#pragma once

#include "grid/import/layout.h"

namespace vgrid::importer {

std::string experiment_text(const Sketch& sketch, const Layout& layout);

}  // namespace vgrid::importer
