// Which vgrid this is.
#pragma once

#include <string>

namespace vgrid {

/// The release, and a hash of the sources. Two builds that agree in this work together.
std::string version();

}  // namespace vgrid
