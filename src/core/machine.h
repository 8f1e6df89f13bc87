// Facts about the physical machine.
#pragma once

#include <string>

#include "core/units.h"

namespace vgrid {

std::string machine_name();
Bytes machine_memory();

/// The CPU time that the calling thread has had.
Duration own_cpu_time();

}  // namespace vgrid
