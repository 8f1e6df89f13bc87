// Where runs keep what later ones reuse: the files of set-up steps, and those that virtual machines boot
// from.
#pragma once

#include <filesystem>

namespace vgrid {

std::filesystem::path cache_folder();

}  // namespace vgrid
