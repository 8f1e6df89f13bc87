// Decides when a thread that keeps making idle calls is worth a search for its loop, which costs as much as
// some calls do.
#pragma once

#include <algorithm>
#include <optional>

#include "core/units.h"

namespace vgrid::busywait {

class PollCounter {
 public:
  /// Returns whether the thread should be stopped after this call, for a search.
  bool note_idle_call(bool is_nap);
  void note_other_call() { is_idle_ = false; }
  /// For each call of a thread. Returns whether it has long been polling without a sleep, as an MPI rank
  /// does. Such a thread's turns are short, even where each poll finds a message.
  bool note_call(bool is_poll, bool has_slept) {
    constexpr int kPollsOfAHabit = 64;
    polls_since_sleep_ = has_slept ? 0 : std::min(polls_since_sleep_ + is_poll, kPollsOfAHabit);
    return is_poll && polls_since_sleep_ == kPollsOfAHabit;
  }
  /// Returns how many instructions the search may emulate. Until `note_success`, the search counts as failed.
  int begin_search();
  void note_success(int steps);

  /// How often the thread may read the clock on the fast path, before a reading is intercepted to see whether
  /// it only waits.
  int readings_between_calls() const;
  /// How many more idle calls would have no effect but to be counted, and a way to count them afterwards.
  int calls_until_search() const {
    return !is_idle_ || calls_since_nap_ ? 0 : std::max(calls_before_search_ - calls_ - 1, 0);
  }
  void note_unseen_calls(int count) { calls_ += count; }

 private:
  static constexpr int kCallsAtFirst = 16;

  bool is_idle_ = false;
  int calls_ = 0;
  int calls_before_search_ = kCallsAtFirst;
  std::optional<int> calls_since_nap_;
  int last_steps_ = 0;
  int polls_since_sleep_ = 0;
};

}  // namespace vgrid::busywait
