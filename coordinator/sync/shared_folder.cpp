#include "coordinator/sync/shared_folder.h"

#include "core/errors.h"

namespace vgrid {

SharedFolder::SharedFolder(const RunFolders& folders, Recorder& recorder)
    : folders_(folders),
      recorder_(recorder),
      path_(folders.results.value() / "shared"),
      at_start_(modified()) {}

timespec SharedFolder::modified() const {
  struct stat status {};
  checked(stat(path_.c_str(), &status), "look at " + path_.string());
  return status.st_mtim;
}

void SharedFolder::check_use() {
  if (is_used_) return;
  if (const timespec now = modified(); now.tv_sec == at_start_.tv_sec && now.tv_nsec == at_start_.tv_nsec)
    return;
  if (folders_.shared_refusal) throw MachineError(*folders_.shared_refusal);
  if (folders_.is_shared_by_workers) recorder_.not_repeatable("/grid/shared on several workers");
  is_used_ = true;
}

}  // namespace vgrid
