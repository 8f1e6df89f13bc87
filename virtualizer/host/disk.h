// A host's disk. A request first waits for the latency, side by side with all others. Then it gets an even
// share of the disk's time.
#pragma once

#include "grid/experiment.h"
#include "virtualizer/host/shared_resource.h"

namespace vgrid {

class Disk {
 public:
  using Access = HostModel::DiskAccess;

  Disk(EventQueue& events, Owner owner, const DiskSpec& spec)
      : events_(events), owner_(owner), spec_(spec), time_(events, owner, 1) {}

  /// Whether using the regular file that a guest knows by this path takes time.
  static bool holds(std::string_view path, Access access);
  std::unique_ptr<HostModel::DiskWork> access(Access access, Bytes size, std::function<void()> done);

 private:
  EventQueue& events_;
  Owner owner_;
  DiskSpec spec_;
  SharedResource time_;
};

}  // namespace vgrid
