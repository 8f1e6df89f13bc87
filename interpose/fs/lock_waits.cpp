#include "interpose/fs/lock_waits.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <sstream>

#include "core/fd.h"

namespace vgrid {

// A descriptor's fdinfo has a line for each, such as "lock: 1: POSIX ADVISORY WRITE 7 00:13:41 0 EOF".
std::vector<FileLock> locks_held_by(pid_t process) {
  namespace fs = std::filesystem;
  const fs::path folder = "/proc/" + std::to_string(process);
  std::vector<FileLock> locks;
  std::error_code ignored;
  for (const fs::path& about : fs::directory_iterator(folder / "fdinfo", ignored)) {
    std::istringstream words(read_file(about).value_or(""));
    for (std::string word, mode, last; words >> word;) {
      off_t first = 0;
      struct stat status {};
      if (word != "POSIX" || !(words >> word >> mode >> word >> word >> first >> last) ||
          stat((folder / "fd" / about.filename()).c_str(), &status) < 0)
        continue;
      locks.push_back(
          {InodeKey::of(status), first, last == "EOF" ? INT64_MAX : std::stol(last), mode == "WRITE"});
    }
  }
  return locks;
}

std::shared_ptr<void> LockWaits::add(pid_t process, const FileLock& wanted) {
  return {this,
          [this, place = waits_.emplace(waits_.end(), process, wanted)](void*) { waits_.erase(place); }};
}

// The search goes back from the process to those that wait for it, as there are seldom any.
bool LockWaits::would_deadlock(pid_t process, const FileLock& wanted, const Holdings& held_by) const {
  std::set<pid_t> seen{process};
  for (std::vector<pid_t> open(waits_.empty() ? 0 : 1, process); !open.empty();) {
    const pid_t holder = open.back();
    open.pop_back();
    const std::vector<FileLock> held = held_by(holder);
    const auto blocks = [&](const FileLock& request) {
      return std::ranges::any_of(held, [&](const FileLock& lock) { return lock.conflicts_with(request); });
    };
    if (holder != process && blocks(wanted)) return true;
    for (const auto& [waiter, request] : waits_) {
      if (blocks(request) && seen.insert(waiter).second) open.push_back(waiter);
    }
  }
  return false;
}

}  // namespace vgrid
