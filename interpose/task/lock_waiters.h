// The threads of a worker that wait for a lock which another host may hold, as in /grid/shared.
//
// The kernel keeps the locks, and does not tell when one becomes free. So all waiters try again after
// anything that may have released one.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "core/units.h"

namespace vgrid {

class LockWaiters {
 public:
  /// Waiters try again in the order of their numbers.
  void add(std::uint64_t number, std::function<void()> wake) { waiters_[number] = std::move(wake); }
  void remove(std::uint64_t number) { waiters_.erase(number); }
  void wake_all() {
    for (const auto& [number, wake] : std::exchange(waiters_, {})) wake();
  }

  /// A guest of this worker may have released a lock.
  void note_release(Instant now) {
    wake_all();
    last_release_ = now;
  }
  /// When that happened, if it has since the last call. Other workers may have waiters too.
  std::optional<Instant> take_release() { return std::exchange(last_release_, std::nullopt); }

  /// A guest of this worker has asked for a lock that those of other workers can want too.
  bool has_common_locks = false;

 private:
  std::map<std::uint64_t, std::function<void()>> waiters_;
  std::optional<Instant> last_release_;
};

}  // namespace vgrid
