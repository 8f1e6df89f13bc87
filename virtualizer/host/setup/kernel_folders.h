// A host's /dev, /proc and /sys. Nothing in them can be written through to the machine.
#pragma once

#include "grid/experiment.h"
#include "virtualizer/host/setup/mounts.h"

namespace vgrid::setup {

/// The machine's settings for huge pages, by their files' names. Memory allocators read them.
using HugePageSettings = std::map<std::string, std::string>;
/// Call it before the run's scratch file system is mounted over them.
HugePageSettings read_huge_page_settings();

/// Writes the files of /sys that describe a host's cores and memory into the run's scratch file system,
/// unless those of an earlier host fit.
void prepare_hardware_folders(const HostSpec& host, const HugePageSettings& huge_pages);

void mount_kernel_folders(const fs::path& root, const fs::path& scratch, const HostSpec& host,
                          bool keeps_ids);

}  // namespace vgrid::setup
