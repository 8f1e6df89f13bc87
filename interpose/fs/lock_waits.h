// The processes that wait for POSIX locks. They wait in vgrid, so the kernel cannot see their deadlocks.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <vector>

#include "interpose/fs/inodes.h"

namespace vgrid {

struct FileLock {
  InodeKey file;
  /// Its first and last bytes.
  off_t first;
  off_t last;
  bool is_exclusive;

  bool conflicts_with(const FileLock& other) const {
    return file == other.file && first <= other.last && other.first <= last &&
           (is_exclusive || other.is_exclusive);
  }
};

/// The POSIX locks that a process of the machine holds.
std::vector<FileLock> locks_held_by(pid_t process);

class LockWaits {
 public:
  using Holdings = std::function<std::vector<FileLock>(pid_t process)>;

  /// The process counts as waiting for as long as the result lives.
  std::shared_ptr<void> add(pid_t process, const FileLock& wanted);
  /// Whether a holder of the lock waits for this process, by itself or through others.
  bool would_deadlock(pid_t process, const FileLock& wanted, const Holdings& held_by = locks_held_by) const;

 private:
  std::list<std::pair<pid_t, FileLock>> waits_;
};

}  // namespace vgrid
