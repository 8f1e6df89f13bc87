#include "coordinator/run/cache.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <vector>

#include "core/errors.h"

namespace vgrid {
namespace {

namespace fs = std::filesystem;

/// Guests run what is in it, so it must be the user's alone.
bool can_hold_cache(const fs::path& folder) {
  std::error_code ignored;
  fs::create_directories(folder.parent_path(), ignored);
  mkdir(folder.c_str(), 0700);
  struct stat status {};
  return lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         (status.st_mode & S_IWOTH) == 0 && access(folder.c_str(), W_OK) == 0;
}

}  // namespace

fs::path cache_folder() {
  std::vector<fs::path> candidates;
  if (const char* chosen = std::getenv("XDG_CACHE_HOME")) candidates.push_back(fs::path(chosen) / "vgrid");
  if (const char* home = std::getenv("HOME")) candidates.push_back(fs::path(home) / ".cache/vgrid");
  candidates.push_back(fs::temp_directory_path() / fmt::format("vgrid-cache-{}", geteuid()));
  for (const fs::path& folder : candidates) {
    if (folder.is_absolute() && can_hold_cache(folder)) return folder;
  }
  throw MachineError("there is no folder for vgrid's cache; set XDG_CACHE_HOME to one that you can write");
}

}  // namespace vgrid
