// What ioctl, netlink, /proc and /sys must all say alike of a host's interfaces.
#pragma once

#include <net/if.h>

#include "core/host_network.h"
#include "interpose/task/host_model.h"

namespace vgrid {

constexpr int kTransmitQueueLength = 1000;

inline bool is_running(Interface interface, const HostNetwork& network) {
  return interface == Interface::lo || network.is_up;
}

inline unsigned flags_of(Interface interface, const HostNetwork& network) {
  // Only the kernel's header has IFF_LOWER_UP.
  constexpr unsigned kHasCarrier = 1 << 16;
  return (interface == Interface::lo ? IFF_LOOPBACK : IFF_BROADCAST | IFF_MULTICAST) |
         (is_running(interface, network) ? IFF_UP | IFF_RUNNING | kHasCarrier : 0);
}

inline std::string label_of(const InterfaceAddress& address) {
  return address.label.empty() ? std::string(name_of(address.interface)) : address.label;
}

inline std::optional<IpAddress> broadcast_of(const InterfaceAddress& address) {
  const bool has_one =
      address.interface == Interface::eth0 && address.subnet.address.is_v4() && address.subnet.prefix < 31;
  return has_one ? std::optional(address.subnet.last()) : std::nullopt;
}

inline std::uint32_t megabits_of_link(const HostFacts& host) {
  return std::max<std::uint64_t>(host.link_rate.per_second / 1'000'000, 1);
}

}  // namespace vgrid
