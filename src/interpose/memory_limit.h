// Holds a host to its `memory`. What counts is anonymous and shared memory; cached files do not.
#pragma once

#include "interpose/process.h"

namespace vgrid {

class MemoryLimit {
 public:
  explicit MemoryLimit(GuestHost& host) : host_(host) {}

  /// The host's limit, or the machine's memory.
  Bytes total() const;
  /// As guests are told it. Under `cpu: fixed` it is zero, since the true figure varies from run to run.
  Bytes reported_use() const;

  /// The process to kill, if `ran` has taken the host over its limit.
  std::shared_ptr<Process> victim_after(Process& ran);
  /// Kills the largest process if the host is over its limit.
  void enforce(Process& ran);

 private:
  GuestHost& host_;
};

/// The part of a process's memory that does not fit in the machine's last cache.
double uncached_share(Process& process);

}  // namespace vgrid
