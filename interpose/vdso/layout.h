// What the worker and its code in guests agree on.
#pragma once

#include <cstdint>
#include <ctime>

#include "interpose/trace/syscall_page.h"
#include "interpose/vdso/socket_ring.h"

namespace vgrid::fast {

// Addresses in the code for transfers, which entries.S lays out.
/// The one instruction that touches the program's own memory, and where to go on if it faults.
constexpr std::uint64_t kCopyInstruction = kSyscallPage + 0x13;
constexpr std::uint64_t kCopyFailure = kSyscallPage + 0x20;
constexpr std::uint64_t kTransferEntry = kSyscallPage + 0x30;

// Offsets in the vDSO.
constexpr std::uint64_t kCounterEntry = 0xac0;
/// A byte that is set once the process has mapped the fast path's memory.
constexpr std::uint64_t kMappedFlag = 0xaf0;
/// The rest of the vDSO's page is for the trampolines of patched calls.
constexpr std::uint64_t kFirstTrampoline = 0xb00;

/// The files and pipes that may be used without being intercepted, as bits by their numbers.
struct Grants {
  /// These never block.
  std::uint64_t plain_reads = 0;
  std::uint64_t plain_writes = 0;
  std::uint64_t pipe_reads = 0;
  std::uint64_t pipe_writes = 0;
};

/// What a guest has read of its CPU clock in one turn.
struct Timings {
  enum class Use { none, record, replay } use;
  /// It must be intercepted once `count` has reached `limit`.
  std::uint32_t count;
  std::uint32_t limit;
  std::array<std::int64_t, 1024> values;
  /// Where the kernel puts a reading. On the stack, it would make one run's memory differ from another's.
  timespec reading;
};

/// The shared page, which tells a guest what it may do by itself. A worker has one, as one thread runs at a
/// time. Between turns it allows nothing. Times are in nanoseconds.
struct Page {
  /// Never changes.
  bool is_fixed;

  Grants grants;

  /// Readings of the clock must stay below this virtual time, and their count below `most_readings`.
  std::int64_t deadline;
  std::int64_t most_readings;
  /// Changes whenever the fields below do.
  std::uint64_t generation;
  /// The virtual time at which the process's CPU clock shows `cpu_at_start`.
  std::int64_t start;
  std::int64_t cpu_at_start;
  /// Virtual time for each unit of CPU time, and the inverse of that, both times 2^32.
  std::int64_t slowness;
  std::int64_t rate;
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

  Timings timings;
  SocketRing ring;
};
static_assert(sizeof(Page) <= kEndOfSharedMemory - kSharedMemory);

}  // namespace vgrid::fast
