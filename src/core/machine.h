// Facts about the physical machine.
#pragma once

#include "core/units.h"

namespace vgrid {

Bytes machine_memory();

/// The CPU time that the calling thread has had.
Duration own_cpu_time();

}  // namespace vgrid
