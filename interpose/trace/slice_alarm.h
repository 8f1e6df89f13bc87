// Ends a thread's slice on time, even if the worker does not get the core back.
//
// The worker's own timer can be a scheduler tick late, as the worker has often had more than its share of the
// core. This one is a perf event on the thread's CPU time, which signals the thread itself. Where the machine
// does not allow perf events, there is no alarm.
#pragma once

#include <csignal>

#include "core/fd.h"
#include "core/units.h"

namespace vgrid {

/// One thread's. While it is set, each of the thread's turns costs some microseconds more.
class SliceAlarm {
 public:
  SliceAlarm() = default;
  SliceAlarm(const SliceAlarm&) = delete;
  ~SliceAlarm() { close(); }

  /// Returns false if there can be none.
  bool set(pid_t tid, Duration slice);
  /// The same for an alarm that counts the thread's page faults. One alarm serves only one of the two.
  bool set_to_faults(pid_t tid, std::uint64_t faults);
  void clear();

 private:
  bool set(pid_t tid, std::uint64_t counter, std::uint64_t period);
  void close();

  Fd event_;
  bool is_set_ = false;
  int turns_unused_ = 0;
};

bool is_slice_alarm(const siginfo_t& signal);

}  // namespace vgrid
