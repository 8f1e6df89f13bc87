// What a kernel's file tells of itself, and where its modules are.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

namespace vgrid::vm {

/// The compressed ELF file inside a bzImage.
std::string_view payload_of(std::string_view image);

/// `../lib/modules/VERSION` from the kernel's folder, or else the machine's. Nothing for any file but a
/// bzImage.
std::optional<std::filesystem::path> find_modules(const std::filesystem::path& kernel);

/// The files of these modules and of all that they need, in the order of loading. Those built in have none.
std::vector<std::filesystem::path> module_files(const std::filesystem::path& folder,
                                                const std::vector<const char*>& names);

}  // namespace vgrid::vm
