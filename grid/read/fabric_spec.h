// Reads a site's `fabric`.
#pragma once

#include "grid/fabric.h"
#include "grid/yaml/value.h"

namespace vgrid {

/// Its links are like the site's `lan`, unless it says otherwise.
FabricSpec read_fabric(const yaml::Value& value, const LinkSpec& lan);

}  // namespace vgrid
