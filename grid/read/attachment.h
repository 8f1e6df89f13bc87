// Reads a site's `attach`.
#pragma once

#include "grid/experiment.h"
#include "grid/yaml/value.h"

namespace vgrid {

/// `grid` has the sites so far, whose attachments it must not clash with.
Attachment read_attachment(const yaml::Value& value, const Grid& grid);

}  // namespace vgrid
