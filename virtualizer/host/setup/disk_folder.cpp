#include "virtualizer/host/setup/disk_folder.h"

#include <linux/magic.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>

#include <cstdlib>

#include "core/errors.h"

namespace vgrid::setup {
namespace {

bool suits_hosts(const char* folder) {
  struct statfs system {};
  return statfs(folder, &system) == 0 && system.f_type != TMPFS_MAGIC && (system.f_flags & ST_NOEXEC) == 0;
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

}  // namespace vgrid::setup
