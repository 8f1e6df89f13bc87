// Finds and reads the files that an experiment is made of.
#pragma once

#include "grid/yaml/value.h"

namespace vgrid {

/// The file that a `component:` names: one of the installed library, or a path. Throws InputError.
std::filesystem::path find_component(const yaml::Value& name);

/// Throws InputError, also for a file past the size limit.
std::string read_source(const std::filesystem::path& file);

}  // namespace vgrid
