// The instructions at which the threads of one address space are stopped, so that they take effect in the
// order of virtual time: waiting loops, the stores that end them, and the atomic instructions around them.
//
// A turn runs ahead of the others. Without these stops, a thread could pass a barrier that another has
// reached only in its future, or take all the work that they should share.
#pragma once

#include "interpose/busywait/breakpoints.h"
#include "interpose/busywait/period.h"
#include "interpose/busywait/sync_policy.h"

namespace vgrid::busywait {

class SyncPoints {
 public:
  /// Sees the program's own code, without the breakpoints.
  MemoryCache view(pid_t tid) const;

  // These take any thread of the address space, and return whether there is a breakpoint now.
  bool add_loop(pid_t tid, const Period& period);
  /// For a thread that a watchpoint has stopped at `position`, just after the store.
  bool add_store_before(pid_t tid, std::uint64_t position);
  /// Another thread has ended this loop. The atomic instructions near it, and the program's own, are then
  /// added.
  void note_release(pid_t tid, std::uint64_t address);
  /// Adds the instructions by which its loops have read what others wrote. They may also poll between
  /// stretches of work.
  void add_readers(pid_t tid);
  void note_stop(pid_t tid, std::uint64_t address, SyncPolicy::Stop stop);

  /// Whether one of its loops has been ended by a write.
  bool has_met_others() const { return has_met_others_; }

  /// As they were when they were last needed for a breakpoint, or when `refresh` was called.
  const Mappings& mappings(pid_t tid);
  void refresh() { mappings_.reset(); }
  /// Whether another guest's address space may have this memory too. It relies on `note_shared_mapping`.
  bool is_shared(pid_t tid, std::uint64_t address);
  /// Call once shared memory has been mapped or moved.
  void note_shared_mapping() {
    has_shared_mapping_ = true;
    refresh();
  }
  bool has_shared_mapping() const { return has_shared_mapping_; }

  Breakpoints breakpoints;
  SyncPolicy policy;

 private:
  bool add(pid_t tid, std::uint64_t address);
  std::vector<std::uint8_t> code_between(pid_t tid, std::uint64_t from, std::uint64_t to) const;
  std::vector<std::uint8_t> code_before(pid_t tid, std::uint64_t position, std::size_t size);
  bool add_atomics_of(pid_t tid, const Mapping& library, std::uint64_t near);

  std::optional<Mappings> mappings_;
  bool has_met_others_ = false;
  bool has_shared_mapping_ = false;
  /// The stretches of code that have been searched for atomic instructions, and whether they had any.
  std::map<std::pair<std::uint64_t, std::uint64_t>, bool> searched_;
};

}  // namespace vgrid::busywait
