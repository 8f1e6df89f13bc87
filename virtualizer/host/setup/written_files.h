// Copies what a host has written, for `--keep-files`.
#pragma once

#include <functional>

#include "virtualizer/host/setup/mounts.h"

namespace vgrid::setup {

/// Copies the files and symbolic links under `from`, but for those that `is_left_out` names by their path
/// within it. Returns the files that it could not copy.
std::vector<fs::path> copy_written_files(const fs::path& from, const fs::path& to,
                                         const std::function<bool(const fs::path&)>& is_left_out = nullptr);

}  // namespace vgrid::setup
