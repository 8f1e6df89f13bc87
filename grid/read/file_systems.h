// Reads `filesystems`.
#pragma once

#include "grid/components/fragments.h"
#include "grid/experiment.h"

namespace vgrid {

std::vector<FileSystem> read_file_systems(const std::vector<Fragment>& fragments, const Grid& grid);

}  // namespace vgrid
