// What has been learnt of where one program synchronises, and which of those places are worth a stop.
//
// A *site* is here the address of an instruction that may get a breakpoint, and has nothing to do with the
// grid's sites. A thread *releases* another when it writes what ends the other's waiting loop.
//
// A stop costs some tens of microseconds of real time. That is well spent where a thread then waits or
// releases another, or where stops are rare. A breakpoint that keeps stopping threads for nothing is taken
// out again.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/units.h"

namespace vgrid::busywait {

class SyncPolicy {
 public:
  struct Site {
    /// It is in a waiting loop. Otherwise it is an atomic instruction, or a store that has released a waiter.
    bool is_loop = false;
    /// For a loop: how many instructions its period has.
    int steps = 0;
    /// For a loop that counts: another thread has been seen to end it, so it is no mere delay.
    bool was_released = false;
    /// For such a loop: what an iteration really takes, in nanoseconds of the machine's core.
    std::optional<double> cost_of_iteration;
    /// Threads in this loop keep waking each other, as they write to the same counter. So the loop is run,
    /// and never parked.
    bool has_shared_counter = false;
    /// How often another thread has ended this loop.
    int releases = 0;
    /// Useful stops raise it and useless ones lower it. At zero the breakpoint is taken out.
    int credit = 0;
    int times_removed = 0;
    /// How many more times it must be found before it gets a breakpoint again.
    int hold_off = 0;
    /// The word of memory that the instruction last used, and the thread that ran it. The site is contended
    /// once two threads in a row have used the same word.
    std::pair<std::uint64_t, pid_t> last_use;
    bool is_contended = false;
  };
  /// What a stop at a breakpoint turned out to be worth.
  enum class Stop {
    /// The thread waited, or released another.
    useful,
    /// It came after a turn that was long beside the cost of a stop.
    cheap,
    useless,
    /// The thread repeated the loop, and could not be parked.
    in_vain,
    /// The emulator lacks the instruction.
    impossible,
  };
  /// A place from which the emulator has run a thread on, told apart by its position and the top of its
  /// stack.
  struct Path {
    /// The blocks of memory that it has needed lately, in order.
    std::vector<std::uint64_t> blocks;
    /// Those that the last few runs have needed. The others are forgotten from time to time.
    std::vector<std::uint64_t> recent_blocks;
    /// How often in a row emulation from here has led into plain work, and not to another site or a call.
    int misses = 0;
    int runs = 0;

    /// The thread may go one of a few ways from here, so the blocks of earlier runs are kept for a while.
    void note_needed(std::span<const std::uint64_t> needed);
    bool is_worth_following() const { return misses < 8 || misses % 29 < 2; }
  };

  Site& site(std::uint64_t address) { return sites_[address]; }
  Path& path(std::uint64_t position, std::uint64_t stack_top) { return paths_[{position, stack_top}]; }
  void forget_paths_if_many();

  /// For a site that has been found. Returns whether it should have a breakpoint.
  bool admit(std::uint64_t address);
  void note_use(std::uint64_t address, std::uint64_t word, pid_t thread);
  /// Returns false if the breakpoint should go.
  bool note_stop(std::uint64_t address, Stop stop);

  /// A wait has ended at a known time.
  void note_exact_release() { exact_releases_ = std::min(exact_releases_ + 1, kMostReleases); }
  /// A wait has begun or ended at an unknown time, somewhere within a turn.
  void note_surprise() { exact_releases_ = 0; }
  /// Some of the atomic instructions that its threads meet at have no breakpoints.
  void note_unordered_atomics() { has_unordered_atomics_ = true; }
  /// How far a thread may run ahead of the others. Long slices spare the caches, but are safe only while all
  /// synchronisation is seen.
  Duration least_slice() const;

  /// A *reader* is an instruction of a waiting loop that has read a word which another thread then changed.
  /// `was_exact` says whether the time of that change is known.
  void note_reader(std::uint64_t address, bool was_exact) { readers_[address] += was_exact ? 0 : 1; }
  bool is_reader(std::uint64_t address) const { return readers_.contains(address); }
  const std::map<std::uint64_t, int>& readers() const { return readers_; }
  /// Whether what this instruction reads should get a watchpoint, to find the store that changes it.
  bool wants_watch(std::uint64_t address) const;
  void note_store_found(std::uint64_t reader) { readers_[reader] = 0; }

  /// A thread has gone on from a store without waiting. What it would have waited for may have come from a
  /// thread that is ahead, by a store with no breakpoint. Returns whether to look for such stores again,
  /// which is ever more seldom.
  bool note_wait_not_needed();
  /// Whether a thread that is about to wait should have the words that it will read watched.
  bool take_watch_ahead() { return approaching_ > 0 && approaching_-- > 0; }
  /// Numbers the looks at what such threads will read.
  std::size_t count_look() { return ++looks_; }

 private:
  static constexpr int kMostReleases = 1000;

  std::unordered_map<std::uint64_t, Site> sites_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, Path> paths_;
  /// For each reader, how often its word has changed at an unknown time since a store was last found.
  std::map<std::uint64_t, int> readers_;
  unsigned waits_not_needed_ = 0;
  int approaching_ = 0;
  std::size_t looks_ = 0;
  int exact_releases_ = 0;
  bool has_unordered_atomics_ = false;
};

}  // namespace vgrid::busywait
