// The guest's file systems.
#pragma once

#include "virtualizer/vm/agent_protocol.h"

namespace vgrid::agent {

/// In the initramfs: mounts /dev, and loads the drivers.
void start_drivers();

/// Makes the root a disk that holds a system, or else the user's initrd, or else the host's view. /grid and
/// the host's own settings come from that view in any case.
void enter_root(const vm::GuestSettings& settings);

}  // namespace vgrid::agent
