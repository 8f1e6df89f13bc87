// Guests may not read the processor's cycle counter, nor run `cpuid` under `cpu: fixed`. A worker goes
// without them too.
//
// Linux writes a register of the processor at each switch between a thread that may and one that may not.
// Under a hypervisor that can cost more than all the rest of a turn.
#pragma once

#include <chrono>

namespace vgrid {

/// Makes `rdtsc` trap in the calling thread. That lasts until something in it, such as a library's look at
/// the clock, needs the counter after all. A child of fork has it again.
void give_up_cycle_counter();
/// The same for `cpuid`, where the processor can trap that.
void give_up_cpuid();
void regain_cpuid();

/// The machine's monotonic time. The C library would read the counter for it.
struct RealClock {
  using duration = std::chrono::nanoseconds;
  using time_point = std::chrono::time_point<RealClock, duration>;

  static time_point now();
  /// Costs no system call, and is up to a scheduler tick behind.
  static time_point roughly();
};

}  // namespace vgrid
