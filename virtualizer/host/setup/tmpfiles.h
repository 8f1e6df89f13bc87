// Reads what a root's tmpfiles.d(5) says of /run.
#pragma once

#include <vector>

#include "virtualizer/host/init/runtime_entries.h"

namespace vgrid::setup {

/// Its folders, links and plain files, with parents first. Lines with a specifier such as %m are left out.
std::vector<launch::RuntimeEntry> read_tmpfiles(const std::filesystem::path& root);

}  // namespace vgrid::setup
