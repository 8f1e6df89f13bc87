// The hosts of one worker, as its jobs and services need them. Unit tests have a fake.
#pragma once

#include "virtualizer/host/running_host.h"

namespace vgrid {

class HostPool {
 public:
  virtual ~HostPool() = default;

  /// Whether this worker has the host.
  virtual bool is_here(HostId id) const = 0;
  /// Makes the host, if it has run nothing yet.
  virtual RunningHost& operator[](HostId id) = 0;
  /// Null for a host that has run nothing.
  virtual RunningHost* find(HostId id) = 0;
  /// These hosts will be asked for next, so those that do not exist can be made ahead.
  virtual void expect(std::vector<HostId> hosts) = 0;
};

}  // namespace vgrid
