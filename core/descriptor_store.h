// Lets a worker have more files open than RLIMIT_NOFILE allows.
//
// That limit applies to each table of descriptors, and a thread can have a table of its own. So when the
// worker's table runs full, the descriptors that it has not used for longest are sent to such threads, and
// fetched back when they are needed. An epoll goes on watching a file that is away.
#pragma once

#include <list>
#include <thread>

#include "core/fd.h"

namespace vgrid {

class DescriptorStore {
  struct Place {
    Fd fd;
    /// Where it is while `fd` is unset.
    std::size_t keeper = 0;
    int number = -1;
  };

 public:
  /// Owns a descriptor, as an Fd does.
  class Handle {
   public:
    Handle() = default;
    Handle(Handle&& other) noexcept { *this = std::move(other); }
    Handle& operator=(Handle&& other) noexcept;
    ~Handle() { close(); }

    explicit operator bool() const { return store_ != nullptr; }
    /// Valid until the next `make_room`. It is -1 for an empty handle.
    int get() const { return store_ ? store_->use(place_) : -1; }

   private:
    friend DescriptorStore;
    void close() noexcept;

    DescriptorStore* store_ = nullptr;
    std::list<Place>::iterator place_;
  };

  /// No table will hold more than `limit` descriptors.
  explicit DescriptorStore(std::size_t limit) : limit_(limit) {}
  DescriptorStore(const DescriptorStore&) = delete;

  Handle keep(Fd fd);
  /// Takes note of a descriptor that the worker has just opened. The kernel gives out the lowest number that
  /// is free, which so tells how full the table is.
  void note_opened(const Fd& fd) {
    is_tight_ = is_tight_ || static_cast<std::size_t>(fd.get()) >= limit_ - limit_ / 4;
  }
  /// Sends some descriptors away if the table is nearly full.
  void make_room() {
    if (is_tight_) send_oldest_away();
  }

 private:
  struct Keeper {
    std::jthread thread;
    /// The thread ends when this is closed.
    Fd socket;
    std::size_t count = 0;
  };

  int use(std::list<Place>::iterator place);
  void send_oldest_away();
  std::size_t keeper_with_room();
  void send_away(Place& place);
  Fd fetch(const Place& place);

  std::size_t limit_;
  bool is_tight_ = false;
  /// The one that was used longest ago comes first.
  std::list<Place> here_;
  std::list<Place> away_;
  std::vector<Keeper> keepers_;
};

}  // namespace vgrid
