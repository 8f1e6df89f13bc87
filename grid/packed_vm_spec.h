// Lets a VmSpec travel, to other workers and to the supervisor of virtual machines.
#pragma once

#include "core/packing.h"
#include "grid/vm_spec.h"

namespace vgrid {

VGRID_FIELDS(VmSpec, kernel, initrd, disk, accel)

}  // namespace vgrid
