// A host's /dev, /proc and /sys. Nothing in them can be written through to the machine.
#pragma once

#include "grid/experiment.h"
#include "virtualizer/setup/mounts.h"

namespace vgrid::setup {

/// Describes such a host's cores and memory on the stage, unless an earlier host's description does.
void prepare_hardware_folders(const HostSpec& host);

void mount_kernel_folders(const fs::path& root, const HostSpec& host, bool keeps_ids);

}  // namespace vgrid::setup
