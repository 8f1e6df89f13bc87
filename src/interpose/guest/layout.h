// What the worker and its vDSO agree on.
#pragma once

#include <cstdint>

namespace vgrid::fast {

/// A page that the filter lets a few calls through from, and after it the shared `Page`. Neither the loader
/// nor a heap normally comes here.
constexpr std::uint64_t kGateway = 0x6fff0000;
constexpr std::uint64_t kPageSize = 4096;

// Offsets in the vDSO.
constexpr std::uint64_t kTransferEntry = 0xb80;
constexpr std::uint64_t kCounterEntry = 0xbb0;
/// A byte that is set once the process has those two pages.
constexpr std::uint64_t kWarmFlag = 0xbf0;
/// The rest is for the detours of patched calls.
constexpr std::uint64_t kFirstDetour = 0xc00;

/// The descriptors that may be used without the door, as bits by their numbers.
struct Grants {
  /// These never block.
  std::uint64_t plain_reads = 0;
  std::uint64_t plain_writes = 0;
  std::uint64_t pipe_reads = 0;
  std::uint64_t pipe_writes = 0;
  /// One such write a turn.
  std::uint64_t socket_writes = 0;
};

/// A worker has one, as one thread runs at a time. Between turns it allows nothing. Times are in nanoseconds.
struct Page {
  Grants grants;

  /// Readings of the clock must stay below this virtual time, and their count below `allowance`.
  std::int64_t horizon;
  std::int64_t allowance;
  /// Changes whenever the fields below do.
  std::uint64_t edition;
  /// The virtual time at which the process's CPU clock shows `cpu_at_start`.
  std::int64_t start;
  std::int64_t cpu_at_start;
  /// Virtual time for each unit of CPU time, times 2^32.
  std::int64_t slowness;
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
  /// The socket that it has written to, how much, and the CPU time that it had used of its turn by then. That
  /// is zero until it has.
  std::int64_t socket;
  std::uint64_t written;
  std::int64_t cpu_at_write;
};

}  // namespace vgrid::fast
