// Who owns the files of an unpacked image. An ordinary user cannot give files away, so they are listed beside
// it.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>

namespace vgrid::image {

/// The user and group, by path. What belongs to root is left out.
using Owners = std::map<std::string, std::pair<uid_t, gid_t>>;

void write_owners(const std::filesystem::path& root, const Owners& owners);
Owners read_owners(const std::filesystem::path& root);

}  // namespace vgrid::image
