// A host's disks, as its page cache and journals use them. They are known by their place in the host's list.
#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "core/units.h"

namespace vgrid {

struct CachedFile;

struct DiskRequest {
  bool writes;
  Bytes size;
  /// False for one that goes on where another has ended, and so does not wait for the latency.
  bool seeks = true;
  /// For a read into the page cache: what is read.
  CachedFile* file = nullptr;
  std::uint64_t offset = 0;
};

class Disks {
 public:
  /// A request in progress. Destroying it withdraws the request, and its own callback may do so.
  struct Access {
    virtual ~Access() = default;
  };

  virtual ~Disks() = default;
  virtual std::unique_ptr<Access> access(std::size_t disk, const DiskRequest& request,
                                         std::function<void(bool has_failed)> done) = 0;
};

/// One call's wait for some requests.
struct IoWait {
  std::function<void()> wake;
  int pending = 0;
  bool has_failed = false;
};

/// Those who wait for one thing.
class IoWaiters {
 public:
  /// Null stands for nobody.
  void add(const std::shared_ptr<IoWait>& wait) {
    if (!wait) return;
    ++wait->pending;
    waits_.push_back(wait);
  }
  bool empty() const { return waits_.empty(); }
  void release(bool has_failed) {
    for (const std::weak_ptr<IoWait>& weak : std::exchange(waits_, {})) {
      const auto wait = weak.lock();
      if (!wait) continue;
      wait->has_failed = wait->has_failed || has_failed;
      if (--wait->pending == 0) wait->wake();
    }
  }

 private:
  std::vector<std::weak_ptr<IoWait>> waits_;
};

}  // namespace vgrid
