// Tells when descriptors become ready: those borrowed from waiting guests, and vgrid's own ends of pipes
// and stand-ins. Only a guest's turn or vgrid itself can make one ready, so it never has to wait.
#pragma once

#include <cstdint>
#include <functional>
#include <unordered_map>
#include <vector>

#include "core/fd.h"

namespace vgrid {

class Watcher {
 public:
  using Callback = std::function<void(unsigned events)>;
  class Watch;

  /// A descriptor's entry in the epoll. It stays from one wait to the next, so that a wait needs no system
  /// call. It must go before the descriptor is closed, and after the watches that use it.
  class Registration {
   public:
    explicit Registration(int fd) : fd_(fd) {}
    Registration(const Registration&) = delete;
    ~Registration();

   private:
    friend Watcher;
    struct Interest {
      std::uint64_t watch;
      unsigned events;
    };

    int fd_;
    /// Null until it is in an epoll.
    Watcher* watcher_ = nullptr;
    unsigned events_ = 0;
    std::vector<Interest> interests_;
  };

  /// Watches until it is destroyed.
  class Watch {
   public:
    Watch() = default;
    Watch(Watch&& other) noexcept { *this = std::move(other); }
    Watch& operator=(Watch&& other) noexcept;
    ~Watch() { stop(); }

    /// For a descriptor that has just been found to have none of these `events`, which are epoll's. Returns
    /// false where epoll refuses it.
    bool add(Registration& registration, unsigned events);
    bool has_registrations() const { return !registrations_.empty(); }

   private:
    friend Watcher;
    void stop();

    Watcher* watcher_ = nullptr;
    std::uint64_t id_ = 0;
    std::vector<Registration*> registrations_;
    /// A descriptor that is in the epoll for this watch alone.
    int fd_ = -1;
  };

  Watcher();

  /// A watch of no descriptor yet. The callback comes at each change.
  Watch begin_watch(Callback callback);
  /// A watch of one descriptor, which must stay open for as long. The callback also comes at first, if the
  /// descriptor is ready. Nothing where epoll refuses the descriptor.
  std::optional<Watch> try_watch(int fd, unsigned events, Callback callback);
  Watch watch(int fd, unsigned events, Callback callback);
  /// The same for a file that only the worker has open. The kernel ends the watch when the file is closed, so
  /// it may change its number meanwhile.
  Watch watch_until_closed(int fd, unsigned events, Callback callback);

  /// Readable when `dispatch` may have something to do.
  int fd() const { return epoll_.get(); }
  /// Runs the callbacks of all that is ready, oldest watch first, and again until nothing is.
  void dispatch();
  /// Notes that vgrid has changed a descriptor outside any turn.
  void touch() { touched_ = true; }
  void dispatch_if_touched() {
    if (touched_) dispatch();
  }

 private:
  /// The ids of watches, each with its events.
  using Ready = std::vector<std::pair<std::uint64_t, unsigned>>;

  bool widen(Registration& registration, unsigned events);
  void collect(Ready& ready) const;

  Fd epoll_;
  std::unordered_map<std::uint64_t, Callback> callbacks_;
  std::uint64_t next_id_ = 0;
  bool touched_ = false;
  /// Saves an allocation in each `dispatch`.
  Ready spare_;
};

}  // namespace vgrid
