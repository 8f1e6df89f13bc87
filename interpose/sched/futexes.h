// A host's futex queues. A waiter is held at the start of its call and never sleeps in the kernel, so the
// order of waking is vgrid's and not the kernel's.
#pragma once

#include <list>
#include <map>

#include "interpose/trace/guest_memory.h"

namespace vgrid {

class HostContext;
struct Process;
struct Thread;

class Futexes {
 public:
  /// A word of memory: in one address space, or in a file or shared mapping.
  struct Key {
    /// Processes that were cloned with CLONE_VM have the same.
    const void* address_space = nullptr;
    dev_t device = 0;
    ino_t inode = 0;
    std::uint64_t offset = 0;
    auto operator<=>(const Key&) const = default;
  };
  static Key key_of(const Thread& thread, GuestPtr<std::uint32_t> word, bool is_private);

  /// A place in a queue, left on destruction.
  class Waiter {
   public:
    Waiter(Futexes& futexes, Thread& thread) : futexes_(futexes), thread_(thread) {}
    Waiter(const Waiter&) = delete;
    ~Waiter() { leave(); }

    void join(const Key& key, GuestPtr<std::uint32_t> word, std::uint32_t value, std::uint32_t bits);
    bool queued() const { return queued_; }
    bool woken() const { return woken_; }

   private:
    friend Futexes;
    void leave();

    Futexes& futexes_;
    Thread& thread_;
    Key key_;
    std::list<Waiter*>::iterator place_;
    GuestPtr<std::uint32_t> word_;
    std::uint32_t value_ = 0;
    std::uint32_t bits_ = 0;
    bool queued_ = false;
    bool woken_ = false;
  };

  explicit Futexes(HostContext& host) : host_(host) {}

  bool has_waiters(const Key& key) const { return queues_.contains(key); }
  /// Each returns how many waiters it woke or moved.
  int wake(const Key& key, int most, std::uint32_t bits = ~0U);
  int requeue(const Key& from, const Key& to, int most);

  /// When a thread exits, the kernel changes its tid word and robust locks, and wakes its own empty queues.
  void wake_changed(const Process& process);

 private:
  void wake(Waiter& waiter);

  HostContext& host_;
  std::map<Key, std::list<Waiter*>> queues_;
};

}  // namespace vgrid
