#include "coordinator/cluster/scratch_folder.h"

#include "core/errors.h"

namespace vgrid::cluster {
namespace {

namespace fs = std::filesystem;

// Guests and copies of the input may leave read-only folders.
void open_up(const fs::path& folder) {
  std::error_code ignored;
  fs::permissions(folder, fs::perms::owner_all, fs::perm_options::add, ignored);
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (fs::is_directory(entry.symlink_status(ignored))) open_up(entry);
  }
}

}  // namespace

ScratchFolder::ScratchFolder(const std::string& prefix) {
  std::string name = fs::temp_directory_path() / (prefix + "-XXXXXX");
  if (!mkdtemp(name.data())) throw_errno("make the folder " + name);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  open_up(path_);
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace vgrid::cluster
