// Facts about the physical machine.
#pragma once

#include <string>

#include "core/units.h"

namespace vgrid {

std::string machine_name();
std::string machine_kernel();
std::string machine_processor();
Bytes machine_memory();
/// The size of the cache that its cores share.
Bytes machine_last_cache();
/// Whether the file system of this folder has next to no room or inodes left.
bool is_file_system_full(const std::string& folder);

/// The CPU time that the calling thread has had.
Duration own_cpu_time();
/// The most that the calling process has had resident.
Bytes own_peak_memory();

}  // namespace vgrid
