// How long a thread of a host may run before it is stopped, given what else on the host is due.
#pragma once

#include "interpose/process.h"

namespace vgrid {

class GuestHost;

class Slices {
 public:
  /// The shortest that a thread usually gets while others can run.
  static constexpr Duration kAmongOthers = 100us;

  explicit Slices(GuestHost& host) : host_(host) {}

  /// For a thread that its timer has just woken.
  void note_sleeper(const Thread& thread);

  /// Whether anything else on the host is due in a time that this thread could use up.
  bool is_contested(const Thread& thread) const;
  Duration slice_for(const Thread& thread) const;
  /// Zero for a thread that gets only the one slice.
  Duration longest_turn_for(const Thread& thread, Duration slice) const;
  /// Whether its slice is worth a SliceAlarm.
  bool must_stop_on_time(const Thread& thread, Duration slice) const;

 private:
  Duration until_next_timer(const Thread& thread) const;
  Duration until_due(const Thread& thread) const;

  GuestHost& host_;
  /// The thread that a timer woke last, and when.
  std::pair<pid_t, Instant> last_sleeper_{0, Instant{} - 1s};
};

}  // namespace vgrid
