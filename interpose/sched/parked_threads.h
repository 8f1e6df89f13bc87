// A host's parked threads. Waiting on memory is synchronisation, as a futex is: this finds the write that
// releases a waiter, and the time of that write.
//
// After each turn it compares the memory that they read. Where a change was made at an unknown point of a
// turn, the next such wait is watched with a debug register. That finds the store, which then gets a
// breakpoint.
#pragma once

#include <map>

#include "interpose/task/thread.h"

namespace vgrid::busywait {

class ParkedThreads {
 public:
  /// What is known of when, in its turn, a thread made its writes.
  enum class Writes {
    at_end,
    /// A watchpoint has ended the turn.
    just_before_end,
    anywhere,
  };

  bool empty() const { return threads_.empty() && approaching_.empty(); }
  /// For a thread whose `spin` has just been set.
  void add(Thread& thread);
  void remove(const Thread& thread) { threads_.erase(thread.wait_number); }
  /// For a thread whose `busy_wait.next_awaited` has just been set. It counts until that is cleared.
  void add_approaching(Thread& thread) { approaching_.push_back(thread.weak_from_this()); }
  /// A parked thread that holds a lock which `loop` waits for, or the other way round.
  Thread* find_conflict(const Thread& thread, const ParkedLoop& loop) const;

  /// Those whose memory has changed since the last call. A null `writer` stands for any. Unless it `learns`,
  /// no breakpoint is set.
  std::vector<Thread*> find_released(Thread* writer, Writes writes, bool learns);
  /// For a recorded turn that goes on past a slice. Sets `changed_after` of those whose memory it has
  /// changed.
  void note_writes_so_far(const Thread& writer, Duration ran);
  /// The debug registers that a thread should run with.
  DebugRegisters debug_registers_for(const Thread& thread);
  /// Those that keep results in memory which `reader` can see.
  std::vector<Thread*> visible_to(const Thread& reader) const;

 private:
  template <class Found>
  void compare_memory(const Thread* writer, Found found) const;
  void note_watched_store(Thread& writer);
  static void learn(Thread& waiter, std::span<const std::uint64_t> changes, Thread& writer, Writes writes);

  /// By the order in which their waits began.
  std::map<std::uint64_t, Thread*> threads_;
  std::vector<std::weak_ptr<Thread>> approaching_;
};

}  // namespace vgrid::busywait
