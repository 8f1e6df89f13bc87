#include "core/host_network.h"

#include <algorithm>
#include <cerrno>

namespace vgrid {
namespace {

constexpr Subnet kMulticastAddresses{Ipv4{0xe0000000}, 4};
constexpr std::uint32_t kMetricOfIpv6 = 256;

}  // namespace

std::optional<Interface> interface_named(std::string_view name) {
  const auto* found = std::ranges::find(kInterfaces, name, name_of);
  return found == kInterfaces.end() ? std::nullopt : std::optional(*found);
}

std::optional<Interface> interface_numbered(std::int64_t number) {
  return number == 1 || number == 2 ? std::optional(static_cast<Interface>(number)) : std::nullopt;
}

HostNetwork HostNetwork::at_boot(Ipv4 node, IpVersions versions) {
  HostNetwork network{.addresses = {{Interface::lo, {kLoopback, 8}}, {Interface::lo, {kLoopback6, 128}}}};
  if (versions != IpVersions::v6)
    network.addresses.push_back({Interface::eth0, {node, kGridAddresses.prefix}});
  if (versions != IpVersions::v4) {
    for (const Subnet& subnet : {kGridAddresses6, kLinkLocalAddresses})
      network.addresses.push_back({Interface::eth0, {ipv6_of(node, subnet), subnet.prefix}});
  }
  network.set_up(true);
  return network;
}

bool HostNetwork::is_own(IpAddress address) const {
  return address.is_loopback() || std::ranges::any_of(addresses, [&](const InterfaceAddress& own) {
           return own.subnet.address == address;
         });
}

bool HostNetwork::is_broadcast(IpAddress address) const {
  // Even a subnet of four addresses has one that ends in two set bits.
  if (!address.is_v4() || address.low % 4 != 3) return false;
  return address == kBroadcast || std::ranges::any_of(addresses, [&](const InterfaceAddress& own) {
           return own.interface == Interface::eth0 && own.subnet.prefix < 31 && own.subnet.last() == address;
         });
}

const Route* HostNetwork::route_to(IpAddress destination) const {
  const Route* best = nullptr;
  for (const Route& route : routes) {
    if (route.to.has(destination) &&
        (!best || std::pair(route.to.prefix, best->metric) > std::pair(best->to.prefix, route.metric)))
      best = &route;
  }
  return best;
}

int HostNetwork::send_error(IpAddress destination) const {
  if (is_own(destination)) return 0;
  const Route* route = route_to(destination);
  if (!route) return is_up && is_group(destination) && source_towards(destination) ? 0 : ENETUNREACH;
  if (route->type == Route::Type::unicast) return 0;
  return route->type == Route::Type::blackhole  ? EINVAL
         : route->type == Route::Type::prohibit ? EACCES
                                                : EHOSTUNREACH;
}

std::optional<IpAddress> HostNetwork::source_towards(IpAddress destination) const {
  if (destination.is_loopback()) return destination.is_v4() ? kLoopback : kLoopback6;
  if (is_own(destination)) return destination;
  if (const Route* route = route_to(destination); route && route->source) return route->source;
  for (const auto& [interface, subnet, label] : addresses) {
    if (interface == Interface::eth0 && subnet.address.is_v4() == destination.is_v4() &&
        subnet.address.needs_scope() == destination.needs_scope())
      return subnet.address;
  }
  return std::nullopt;
}

// Of several addresses in one subnet, the first is the primary one, and only that has a route.
void HostNetwork::add_route_of(const InterfaceAddress& address) {
  const auto& [own, prefix] = address.subnet;
  const Subnet subnet{address.subnet.first(), prefix};
  const auto is_same = [&](const Route& route) { return route.to == subnet && route.source; };
  if (is_up && address.interface == Interface::eth0 && prefix < own.bit_count() &&
      std::ranges::none_of(routes, is_same))
    routes.push_back({.to = subnet, .metric = own.is_v4() ? 0 : kMetricOfIpv6, .source = own});
}

void HostNetwork::add(const InterfaceAddress& address) {
  addresses.push_back(address);
  add_route_of(address);
}

void HostNetwork::remove(const InterfaceAddress& address) {
  std::erase_if(routes, [&](const Route& route) { return route.source == address.subnet.address; });
  std::erase(addresses, InterfaceAddress(address));
  for (const InterfaceAddress& other : addresses) add_route_of(other);
}

// A real host would send multicast by its default route. The grid has no outside for one to lead to.
void HostNetwork::set_up(bool is_now_up) {
  is_up = is_now_up;
  std::erase_if(routes, [](const Route& route) { return route.type == Route::Type::unicast; });
  for (const InterfaceAddress& address : addresses) add_route_of(address);
  if (is_up && source_towards(kMulticastAddresses.address)) routes.push_back({kMulticastAddresses});
}

}  // namespace vgrid
