// The user and system time that a host's guests see.
#pragma once

#include "interpose/task/host_context.h"
#include "interpose/task/process_table.h"

namespace vgrid {

/// What a CPU clock counts: the kernel's CPUCLOCK_PROF, CPUCLOCK_VIRT and CPUCLOCK_SCHED.
enum class CpuClockKind { user_and_system, user, exact };

/// The id of a process's clock. A pid of 0 stands for whoever reads it.
constexpr clockid_t process_cpu_clock(pid_t pid, CpuClockKind kind) {
  return static_cast<clockid_t>(~static_cast<unsigned>(pid) << 3 | static_cast<unsigned>(kind));
}

class CpuUsage {
 public:
  CpuUsage(HostContext& host, const ProcessTable& processes) : host_(host), processes_(processes) {}

  /// Charges a turn. `time` is all its virtual CPU time, and `system` the part that is known to be system
  /// time. `measured` is the real time that the rest stands for, if it was measured.
  static void add_turn(Thread& thread, Duration time, Duration system, Duration measured);
  /// Reads the kernel's clocks of the real process. Call it before the process may be reaped.
  static void sample(HostContext& host, Process& process);

  CpuTimes of(Thread& thread) const;
  CpuTimes of(Process& process) const;
  /// The CPU clock that `reader` means by this id. It stands still once its owner is gone. Throws
  /// CallError{EINVAL} if the id names no one.
  IntervalTimer::Clock clock(Thread& reader, clockid_t clock) const;
  /// Since the host booted. Its other load is user time.
  CpuTimes of_host();

  /// The final times of a process that has been reaped.
  CpuTimes ended(Process& process);
  void reboot();

 private:
  HostContext& host_;
  const ProcessTable& processes_;
  Duration system_time_of_ended_{};
  TimeSplit split_;
};

}  // namespace vgrid
