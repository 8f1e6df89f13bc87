#include "results/spare_room.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "core/errors.h"

namespace vgrid {

SpareRoom::SpareRoom(const std::filesystem::path& folder, const Experiment& experiment) {
  // Twice a summary with a few lines on what each instance waits for, as one may replace another.
  constexpr off_t kBase = 64 << 10;
  constexpr off_t kForInstance = 2 << 10;
  off_t size = kBase;
  for (const Task& task : experiment.tasks) size += kForInstance * std::ssize(task.hosts) * task.count;
  const std::filesystem::path path = folder / "spare-room";
  file_ =
      Fd(checked(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), "write in " + folder.string()));
  unlink(path.c_str());
  errno = posix_fallocate(file_.get(), 0, size);
  if (errno != 0) throw_errno("keep room for the summary in " + folder.string());
}

bool is_disk_full(const std::filesystem::path& folder) {
  constexpr std::uint64_t kNextToNothing = 64 << 10;
  struct statvfs disk {};
  if (statvfs(folder.c_str(), &disk) < 0) return false;
  // Root may use the blocks that are kept from others.
  const std::uint64_t free = geteuid() == 0 ? disk.f_bfree : disk.f_bavail;
  return (disk.f_blocks > 0 && free * disk.f_frsize < kNextToNothing) ||
         (disk.f_files > 0 && disk.f_ffree == 0);
}

}  // namespace vgrid
