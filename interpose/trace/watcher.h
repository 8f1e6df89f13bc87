// Tells when descriptors become ready: those borrowed from waiting guests, and vgrid's own ends of pipes
// and stand-ins. Only a guest's turn or vgrid itself can make one ready, so it never has to wait.
#pragma once

#include <cstdint>
#include <functional>
#include <map>

#include "core/fd.h"

namespace vgrid {

class Watcher {
 public:
  using Callback = std::function<void(unsigned events)>;

  /// Watches until it is destroyed, which must be before the descriptor is closed.
  class Watch {
   public:
    Watch() = default;
    Watch(Watch&& other) noexcept { *this = std::move(other); }
    Watch& operator=(Watch&& other) noexcept;
    ~Watch() { stop(); }

   private:
    friend Watcher;
    void stop();

    Watcher* watcher_ = nullptr;
    int fd_ = -1;
    std::uint64_t id_ = 0;
  };

  Watcher();

  /// `events` are epoll's. The callback comes at each change, and at first if the descriptor is ready.
  /// Nothing where epoll refuses the descriptor.
  std::optional<Watch> try_watch(int fd, unsigned events, Callback callback);
  Watch watch(int fd, unsigned events, Callback callback);

  /// Readable when `dispatch` has something to do.
  int fd() const { return epoll_.get(); }
  /// Runs the callbacks of all that is ready, oldest watch first, and again until nothing is.
  void dispatch();
  /// Notes that vgrid has changed a descriptor outside any turn.
  void touch() { touched_ = true; }
  void dispatch_if_touched() {
    if (touched_) dispatch();
  }

 private:
  Fd epoll_;
  std::map<std::uint64_t, Callback> callbacks_;
  std::uint64_t next_id_ = 0;
  bool touched_ = false;
};

}  // namespace vgrid
