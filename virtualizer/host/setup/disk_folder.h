// A temporary folder on the machine's disk, for what hosts write. In memory, large files would exhaust it.
#pragma once

#include <filesystem>

namespace vgrid::setup {

/// It is in $TMPDIR if that is set. Otherwise it is in /tmp, or in /var/tmp where /tmp is in memory or cannot
/// hold programs.
std::filesystem::path make_disk_folder();
void remove_disk_folder(const std::filesystem::path& folder);

}  // namespace vgrid::setup
