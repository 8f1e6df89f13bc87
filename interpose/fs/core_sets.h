// Sets of cores, as the kernel's files write them.
#pragma once

#include <string>
#include <vector>

namespace vgrid {

/// "0-3,6".
std::string core_list(const std::vector<bool>& cores);
/// "4f", with a comma after each 32 cores.
std::string core_mask(const std::vector<bool>& cores);

}  // namespace vgrid
