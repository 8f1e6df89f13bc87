// Measures what the machine adds to the CPU time of a turn, beyond the overheads of a thread that runs alone.
#pragma once

#include "core/cycle_counter.h"
#include "interpose/cpu/speed_samples.h"
#include "interpose/cpu/timer_ticks.h"
#include "interpose/trace/tracee.h"

namespace vgrid {

class MachineNoise {
 public:
  MachineNoise();

  /// Call before each turn of a thread that others may be waiting for. Once there have been enough of those,
  /// this finds the machine's timer ticks, and then keeps track of them.
  void follow_ticks();
  /// What to take off a turn that began at `start`, has ended at `end` or just now, and took `cpu_time`. It
  /// may be negative.
  Duration tick_correction(RealClock::time_point start, std::optional<RealClock::time_point> end,
                           Duration cpu_time, Duration overhead) const;

  /// Call before each turn. The kernel takes longer to release and stop a thread after others have run, as
  /// its data has left the caches. Returns how much longer, and what the thread has spent on
  /// being measured. Now and then it measures that, if the thread `can_be_timed`: it is
  /// in a ptrace stop, and may be put into another.
  std::pair<Duration, Duration> cold_start(const Tracee& thread, pid_t process, bool can_be_timed);

  /// See SpeedSamples.
  double spread(Duration guests_cpu_time, int threads) { return speed_.spread(guests_cpu_time, threads); }

 private:
  SpeedSamples speed_;
  TimerTicks ticks_;
  std::int64_t contested_turns_ = 0;
  pid_t last_thread_ = 0;
  int cold_turns_ = 0;
  std::vector<Duration> cold_samples_;
  Duration cold_start_{};
};

}  // namespace vgrid
