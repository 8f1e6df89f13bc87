// The user and system time that a host's guests see.
#pragma once

#include "interpose/process.h"

namespace vgrid {

class CpuUsage {
 public:
  explicit CpuUsage(GuestHost& host) : host_(host) {}

  /// Charges a turn. `time` is all its virtual CPU time, and `system` the part that is known to be system
  /// time. `measured` is the real time that the rest stands for, if it was measured.
  static void add_turn(Thread& thread, Duration time, Duration system, Duration measured);
  /// Reads the kernel's clocks of the real process. Call it before the process may be reaped.
  static void sample(Process& process);

  CpuTimes of(Thread& thread) const;
  CpuTimes of(Process& process) const;
  /// Since the host booted. Its other load is user time.
  CpuTimes of_host();

  /// The final times of a process that has been reaped.
  CpuTimes ended(Process& process);
  void reboot();

 private:
  GuestHost& host_;
  Duration system_time_of_ended_{};
  TimeSplit split_;
};

}  // namespace vgrid
