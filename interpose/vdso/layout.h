// What the worker and its vDSO agree on.
#pragma once

#include <cstdint>

#include "interpose/trace/syscall_page.h"

namespace vgrid::fast {

/// A second `syscall` in the system-call page, which is intercepted.
constexpr std::uint64_t kShownCall = kSyscallPage + 16;

// Offsets in the vDSO.
constexpr std::uint64_t kTransferEntry = 0xc80;
constexpr std::uint64_t kCounterEntry = 0xcb0;
/// A byte that is set once the process has mapped the system-call page and the shared page.
constexpr std::uint64_t kMappedFlag = 0xcf0;
/// The rest of the vDSO's page is for the trampolines of patched calls.
constexpr std::uint64_t kFirstTrampoline = 0xd00;

/// The descriptors that may be used without being intercepted, as bits by their numbers.
struct Grants {
  /// These never block.
  std::uint64_t plain_reads = 0;
  std::uint64_t plain_writes = 0;
  std::uint64_t pipe_reads = 0;
  std::uint64_t pipe_writes = 0;
  /// One such write a turn.
  std::uint64_t socket_writes = 0;
};

/// The shared page, which tells the vDSO what it may do. A worker has one, as one thread runs at a time.
/// Between turns it allows nothing. Times are in nanoseconds.
struct Page {
  // These two never change.
  bool is_fixed;
  /// With no fast path under `cpu: fixed`, a granted write is intercepted, but has the same effect.
  bool shows_writes;

  Grants grants;

  /// Readings of the clock must stay below this virtual time, and their count below `most_readings`.
  std::int64_t deadline;
  std::int64_t most_readings;
  /// Changes whenever the fields below do.
  std::uint64_t generation;
  /// The virtual time at which the process's CPU clock shows `cpu_at_start`.
  std::int64_t start;
  std::int64_t cpu_at_start;
  /// Virtual time for each unit of CPU time, times 2^32.
  std::int64_t slowness;
  /// Under `cpu: fixed`, what `fixed_nanoseconds` takes for the first reading.
  std::uint64_t fixed_key;
  /// The CPU time that a reading takes here and would not on Linux.
  std::int64_t reading_cost;
  /// What the clocks show at virtual time 0.
  std::int64_t date;
  std::int64_t uptime;
  std::int64_t cycles;
  std::int64_t cycles_per_nanosecond;

  // The guest writes these.
  std::int64_t readings;
  std::int64_t latest;
  /// Under `cpu: fixed`, the part of the readings' time that counts as the kernel's.
  std::int64_t system_time;
  /// The socket that it has written to, how much, and the CPU time that it had used of its turn by then. That
  /// is zero until it has.
  std::int64_t socket;
  std::uint64_t written;
  std::int64_t call;
  std::int64_t cpu_at_write;
};

}  // namespace vgrid::fast
