#include "core/version.h"

namespace vgrid {

std::string version() { return VGRID_VERSION; }

}  // namespace vgrid
