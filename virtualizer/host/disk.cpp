#include "virtualizer/host/disk.h"

#include <algorithm>

namespace vgrid {
namespace {

struct DiskRequest : HostModel::DiskWork {
  DiskRequest(EventQueue& events, Owner owner) : latency(events, owner) {}
  Timer latency;
  std::unique_ptr<HostModel::Work> transfer;
};

}  // namespace

// The machine's programs and settings count as cached, and the rest of these are in memory on any host.
bool Disk::holds(std::string_view path, Access access) {
  const auto under = [&](const char* folder) { return path.starts_with(folder); };
  if (access == Access::read && (under("/usr/") || under("/etc/"))) return false;
  return std::ranges::none_of(std::array{"/proc/", "/sys/", "/dev/", "/run/", "/memfd:"}, under);
}

std::unique_ptr<HostModel::DiskWork> Disk::access(Access access, Bytes size, std::function<void()> done) {
  const std::optional<BitRate> rate = access == Access::read ? spec_.read : spec_.write;
  auto request = std::make_unique<DiskRequest>(events_, owner_);
  request->latency.set(later(events_.now(), spec_.latency),
                       [this, &transfer = request->transfer, time = rate ? rate->time_for(size) : 0s,
                        done = std::move(done)] { transfer = time_.use(time, done); });
  return request;
}

}  // namespace vgrid
