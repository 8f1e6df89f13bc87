#include "virtualizer/host/image_owners.h"

#include <fstream>
#include <iomanip>
#include <sstream>

#include "core/fd.h"

namespace vgrid::image {

void write_owners(const std::filesystem::path& root, const Owners& owners) {
  std::ostringstream list;
  for (const auto& [path, owner] : owners)
    list << owner.first << ' ' << owner.second << ' ' << std::quoted(path) << '\n';
  write_file(root.parent_path() / "owners", list.str());
}

Owners read_owners(const std::filesystem::path& root) {
  Owners owners;
  std::ifstream list(root.parent_path() / "owners");
  std::pair<uid_t, gid_t> owner;
  for (std::string path; list >> owner.first >> owner.second >> std::quoted(path);) owners[path] = owner;
  return owners;
}

}  // namespace vgrid::image
