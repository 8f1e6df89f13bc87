// The namespaces in which libvirt, the switch and QEMU run. They have no way out, and nothing outlives them.
#pragma once

#include <sys/types.h>

#include <filesystem>

namespace vgrid::vm {

/// In memory, and only in those namespaces.
inline const std::filesystem::path kScratch = "/run/vgrid";

/// Returns in a grandchild, inside the user namespace of `spawner` and new ones for mounts, network and PIDs.
/// When that process or vgrid ends, the kernel kills all that it has started.
void isolate(pid_t spawner);

}  // namespace vgrid::vm
