#include "report/spare_room.h"

#include <fcntl.h>
#include <unistd.h>

#include "core/errors.h"

namespace vgrid {

SpareRoom::SpareRoom(const std::filesystem::path& folder, const Experiment& experiment) {
  // Room for two summaries, as one may replace another. Each has a few lines on what each instance waits for.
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

}  // namespace vgrid
