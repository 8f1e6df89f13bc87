// The copies of its guests' sockets, pipes and epolls that a host keeps from one call to the next.
//
// A copy keeps its file open. So it must be dropped before the guest's own descriptor closes, which happens
// only in calls that vgrid intercepts, or when the process dies. Regular files are not kept, as their size
// changes and nobody waits for them.
//
// The order in which files close can show in a guest's epoll. So each host has a fixed share of the worker's
// descriptors, and what it keeps does not depend on the other hosts.
#pragma once

#include <map>
#include <unordered_map>

#include "interpose/task/guest_file.h"

namespace vgrid {

class DescriptorCache {
 public:
  explicit DescriptorCache(std::size_t capacity) : capacity_(capacity) {}

  /// Null if the process's descriptor of this number is not kept.
  std::shared_ptr<GuestFile> find(pid_t process, int number) const;
  /// Keeps the file, if it is of a kind that may be kept.
  void offer(pid_t process, const std::shared_ptr<GuestFile>& file);
  void drop(pid_t process, unsigned first = 0, unsigned last = UINT32_MAX);
  void clear();
  std::size_t size() const { return size_; }

 private:
  void drop_unused();

  std::size_t capacity_;
  std::size_t size_ = 0;
  /// The files that were turned away since the cache was last full and swept.
  std::size_t refused_ = 0;
  std::map<pid_t, std::unordered_map<unsigned, std::shared_ptr<GuestFile>>> files_;
};

}  // namespace vgrid
