// The journal of one disk, as in ext4: changes to folders reach the disk together and in order, every few
// seconds or when a program syncs.
#pragma once

#include <list>

#include "core/event_queue.h"
#include "core/random.h"
#include "interpose/storage/disks.h"

namespace vgrid {

class Journal {
 public:
  /// Takes a change back.
  using Undo = std::function<void()>;

  Journal(EventQueue& events, Owner owner, Disks& disks, std::size_t disk, RandomStream& random)
      : events_(events), disks_(disks), disk_(disk), random_(random), timer_(events, owner) {}

  /// A change with no `undo` survives a crash, and so must all before it.
  void add(Undo undo);
  /// `wait` also waits for the commits that have begun.
  void commit(const std::shared_ptr<IoWait>& wait);
  /// Takes back what has not been committed. A commit that is under way may or may not be complete.
  void crash();

 private:
  struct Transaction {
    std::vector<Undo> undos;
    std::uint64_t changes = 0;
    IoWaiters waiters;
    std::unique_ptr<Disks::Access> access;
  };

  EventQueue& events_;
  Disks& disks_;
  std::size_t disk_;
  RandomStream& random_;
  Timer timer_;
  Transaction running_;
  /// The oldest first.
  std::list<Transaction> committing_;
};

}  // namespace vgrid
