#include "virtualizer/host/setup/disk_folder.h"

#include <linux/magic.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>

#include <cstdlib>
#include <future>
#include <vector>

#include "core/errors.h"

namespace vgrid::setup {
namespace {

bool suits_hosts(const char* folder) {
  struct statfs system {};
  return statfs(folder, &system) == 0 && system.f_type != TMPFS_MAGIC && (system.f_flags & ST_NOEXEC) == 0;
}

namespace fs = std::filesystem;

void remove_tree(const fs::path& top) {
  std::error_code error;
  fs::remove_all(top, error);
  if (!error) return;
  // Outside the user namespace, even their owner cannot empty the folders that an overlay has made with no
  // permissions.
  for (fs::recursive_directory_iterator entry(top, error), end; entry != end; entry.increment(error)) {
    if (!entry->is_symlink(error))
      fs::permissions(*entry, fs::perms::owner_all, fs::perm_options::add, error);
  }
  fs::remove_all(top, error);
}

}  // namespace

std::filesystem::path make_disk_folder() {
  const char* chosen = std::getenv("TMPDIR");
  const std::string place = chosen && *chosen                                 ? chosen
                            : suits_hosts("/tmp") || !suits_hosts("/var/tmp") ? "/tmp"
                                                                              : "/var/tmp";
  std::string folder = place + "/vgrid-hosts-XXXXXX";
  if (!mkdtemp(folder.data()))
    throw_errno("make a folder for the hosts' files in " + place + " (TMPDIR names another place)");
  return std::filesystem::canonical(folder);
}

// Freeing a folder's block may wait for the disk, so several hosts' folders are removed at once.
void remove_disk_folder(const fs::path& folder) {
  constexpr std::size_t kThreads = 8;
  std::error_code ignored;
  const std::vector<fs::path> parts(fs::directory_iterator(folder, ignored), {});
  std::vector<std::future<void>> shares;
  for (std::size_t first = 0; parts.size() > kThreads && first < kThreads; ++first) {
    shares.push_back(std::async([&parts, first] {
      for (std::size_t i = first; i < parts.size(); i += kThreads) remove_tree(parts[i]);
    }));
  }
  shares.clear();
  remove_tree(folder);
}

}  // namespace vgrid::setup
