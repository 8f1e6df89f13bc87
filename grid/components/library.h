// Finds and reads the files that an experiment is made of.
#pragma once

#include "grid/yaml/value.h"

namespace vgrid {

/// Beside an installed vgrid, or else in the tree that it was built from. The examples are in its parent.
std::filesystem::path library_folder();
/// Without their extension, in order.
std::vector<std::string> yaml_names_in(const std::filesystem::path& folder);

/// The file that a `component:` names: one of the installed library, or a path. Throws InputError.
std::filesystem::path find_component(const yaml::Value& name);

/// Throws InputError, also for a file past the size limit.
std::string read_source(const std::filesystem::path& file);

}  // namespace vgrid
