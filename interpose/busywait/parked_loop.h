// A thread in a waiting loop that is not run. It is woken when the loop would go another way, and then given
// the state that the iterations in between would have left.
#pragma once

#include <memory>

#include "interpose/busywait/loop.h"
#include "interpose/busywait/watched_memory.h"

namespace vgrid::busywait {

class ParkedLoop {
 public:
  /// For a loop that stepping has shown to come back to the very same state.
  explicit ParkedLoop(WatchedMemory memory) : memory_(std::move(memory)) {}
  ParkedLoop(std::shared_ptr<Loop> loop, MemoryCache& memory);

  /// Null for a loop that was proved by stepping.
  const std::shared_ptr<Loop>& loop() const { return loop_; }
  const WatchedMemory& memory() const { return memory_; }
  /// Whether it sleeps for most of each iteration, and so needs no core.
  bool naps() const { return loop_ && loop_->period().naps > 0s; }
  bool makes_calls() const { return loop_ && loop_->period().calls > 0; }
  bool has_known_end() const { return loop_ && loop_->is_bounded(); }
  /// Whether a word that it only reads has been changed.
  bool has_new_input(const GuestMemory& guest) const;
  /// Whether it changes a word and changes it back, as it would a lock, and `other` waits on that word.
  bool blocks(const ParkedLoop& other) const;

  /// Carries the loop's proof further. Returns until when the thread is now known to wait, which is not after
  /// `now` if it must run.
  Instant extend(Instant now);
  /// A loop may end on the time between two readings of the clock, and emulation reads no time that is still
  /// to come. So the period in which such a loop's proof ends is emulated this much later, once it has
  /// passed.
  Duration lag_at_end() const;
  /// The time at which it would see a change made at `now`. A loop that naps must first wake.
  Instant next_look(Instant now) const;
  /// For a loop that naps: the time that it has needed of the machine's core.
  Duration work_until(Instant time) const {
    return scaled(time - loop_->start(), loop_->cost() / loop_->length());
  }
  /// `work` is what it has had of a core, in nanoseconds of the machine's.
  Loop::Progress progress(Instant now, double work) const;

  /// Whether it keeps counters or times in memory, where other threads may read them.
  bool has_results_in_memory() const { return has_results_in_memory_; }
  /// The blocks of a MemoryCache that `catch_up` may need.
  std::vector<std::uint64_t> written_blocks() const;
  /// Gives the thread its state after `progress`. Without a context, only its memory is brought up to date.
  void catch_up(Loop::Progress progress, MemoryCache& memory, Context* context);

 private:
  std::shared_ptr<Loop> loop_;
  WatchedMemory memory_;
  bool has_results_in_memory_ = false;
};

}  // namespace vgrid::busywait
