// Refuses components that would overwrite each other's `files`.
#pragma once

#include "grid/read/ordering.h"

namespace vgrid {

/// An experiment or component may replace the files of the components that it uses, as it knows them.
void check_file_conflicts(const std::vector<Task>& tasks, const std::vector<TaskSource>& sources,
                          const std::vector<Fragment>& fragments, const Grid& grid);

}  // namespace vgrid
