// Holds a host to its `memory`. What counts is anonymous and shared memory and /dev/shm; other files do not.
//
// To count exactly is slow, so vgrid keeps an upper bound, and counts only when that passes the limit. Under
// `cpu: fixed`, an alarm on page faults stops a thread at the very one that takes its host over the limit.
#pragma once

#include "interpose/task/signals.h"

namespace vgrid {

class MemoryLimit {
 public:
  MemoryLimit(HostContext& host, const ProcessTable& processes, Signals& signals)
      : host_(host), processes_(processes), signals_(signals) {}

  /// The host's limit, or the machine's memory.
  Bytes total() const;
  /// The memory in use, as guests are told it. Under `cpu: fixed` it is zero, since the true figure varies
  /// from run to run.
  Bytes reported_use() const;

  /// Call before a thread's turn.
  void watch(Thread& thread) const;
  /// Call at the end of a slice, as the limit must also hold for a turn that never ends.
  bool must_end_turn(Thread& thread);
  /// Kills the largest process if the host, or the MemoryGroup of the one that `ran`, is over its limit.
  void enforce(Process& ran);

 private:
  void enforce_group(Process& ran);
  Bytes shared_files() const;
  Bytes count_exactly();
  /// By how much the host is over its limit, now that `ran` has run.
  Bytes excess_after(Process& ran);

  HostContext& host_;
  const ProcessTable& processes_;
  Signals& signals_;
  Bytes bound_;
  Bytes shared_files_seen_;
  /// The largest process and its size, as of the last exact count.
  std::weak_ptr<Process> largest_;
  Bytes largest_size_;
};

/// The part of a process's memory that does not fit in the machine's last cache.
double uncached_share(Process& process);

}  // namespace vgrid
