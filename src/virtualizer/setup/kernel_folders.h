// A host's /dev, /proc and /sys. Nothing in them can be written through to the machine.
#pragma once

#include "grid/experiment.h"
#include "virtualizer/setup/mounts.h"

namespace vgrid::setup {

/// By their files' names. Memory allocators read them.
using HugePageSettings = std::map<std::string, std::string>;
/// Call it before the stage hides them.
HugePageSettings read_huge_page_settings();

/// Describes such a host's cores and memory on the stage, unless an earlier host's description does.
void prepare_hardware_folders(const HostSpec& host, const HugePageSettings& huge_pages);

void mount_kernel_folders(const fs::path& root, const fs::path& scratch, const HostSpec& host,
                          bool keeps_ids);

}  // namespace vgrid::setup
