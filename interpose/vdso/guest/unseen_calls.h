// What the vDSO and the code for transfers share: the worker's page, and calls that are not intercepted.
#pragma once

#include <sys/syscall.h>

#include <cerrno>
#include <ctime>

#include "interpose/vdso/layout.h"

namespace vgrid::fast {

constexpr long kSecond = 1'000'000'000;
/// About what a reading of the clock takes on Linux.
constexpr long kLeastStep = 20;
/// The result for a call that is left to the worker.
constexpr long kMustBeIntercepted = -EAGAIN;

inline Page& page() { return *reinterpret_cast<Page*>(kSharedMemory); }

template <class First, class Second>
long notified_call(long number, First first, Second second) {
  asm volatile("syscall" : "+a"(number) : "D"(first), "S"(second) : "rcx", "r11", "memory");
  return number;
}

// The return address must not land in the red zone.
inline long call_unseen(long number, std::uint64_t first, const void* second, std::uint64_t third = 0,
                        std::uint64_t fourth = 0, std::uint64_t sixth = 0) {
  register std::uint64_t r10 asm("r10") = fourth;
  register std::uint64_t r8 asm("r8") = 0;
  register std::uint64_t r9 asm("r9") = sixth;
  asm volatile("lea -128(%%rsp), %%rsp; call *%[gateway]; lea 128(%%rsp), %%rsp"
               : "+a"(number)
               : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9), [gateway] "r"(kSyscallPage)
               : "rcx", "r11", "memory");
  return number;
}

/// The CPU time that the turn has used so far, with `less` taken off. Negative if the worker must be asked.
inline long used_cpu_time(long less) {
  Timings& timings = page().timings;
  if (timings.use != Timings::Use::none && timings.count >= timings.limit) return -1;
  if (timings.use == Timings::Use::replay) return timings.values[timings.count++];
  if (call_unseen(SYS_clock_gettime, CLOCK_PROCESS_CPUTIME_ID, &timings.reading) != 0) return -1;
  const long difference =
      timings.reading.tv_sec * kSecond + timings.reading.tv_nsec - page().cpu_at_start - less;
  const long used = difference > 0 ? difference : 0;
  if (timings.use == Timings::Use::record) timings.values[timings.count++] = used;
  return used;
}

}  // namespace vgrid::fast
