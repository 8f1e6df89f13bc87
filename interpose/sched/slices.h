// Chooses a thread's slice: the real CPU time for which it may run before it is stopped. That depends on what
// else on its host is due.
#pragma once

#include "interpose/sched/parked_threads.h"
#include "interpose/task/host_context.h"
#include "interpose/task/process_table.h"

namespace vgrid {

class Slices {
 public:
  /// The shortest that a thread usually gets while others can run.
  static constexpr Duration kAmongOthers = 100us;

  Slices(HostContext& host, const ProcessTable& processes, const busywait::ParkedThreads& parked)
      : host_(host), processes_(processes), parked_(parked) {}

  /// For a thread that its timer has just woken.
  void note_sleeper(const Thread& thread);

  /// Whether anything else on the host is due in a time that this thread could use up.
  bool is_contested(const Thread& thread) const;
  Duration slice_for(const Thread& thread) const;
  /// For a thread that is paying for a slice: its next one, or zero if something may fall due before its end.
  Duration foreseen_slice(const Thread& thread) const;
  /// How long a turn may go on through several slices in a row. Zero for a thread that gets only one.
  Duration longest_turn_for(const Thread& thread, Duration slice) const;
  /// Whether its slice is worth a SliceAlarm.
  bool must_stop_on_time(const Thread& thread, Duration slice) const;

 private:
  Duration until_next_timer(const Thread& thread) const;
  Duration until_due(const Thread& thread) const;

  HostContext& host_;
  const ProcessTable& processes_;
  const busywait::ParkedThreads& parked_;
  /// The thread that a timer woke last, and when.
  std::pair<pid_t, Instant> last_sleeper_{0, Instant{} - 1s};
};

}  // namespace vgrid
