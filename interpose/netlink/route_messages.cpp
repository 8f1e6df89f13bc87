#include "interpose/netlink/route_messages.h"

#include <linux/rtnetlink.h>
#include <net/if_arp.h>

#include "interpose/net/interface_facts.h"

namespace vgrid::netlink {
namespace {

template <class Statistics>
Statistics statistics_of(const InterfaceCounters& counters) {
  Statistics statistics{};
  statistics.rx_packets = counters.received.packets;
  statistics.tx_packets = counters.sent.packets;
  statistics.rx_bytes = counters.received.bytes;
  statistics.tx_bytes = counters.sent.bytes;
  return statistics;
}

std::string route_start(const Subnet& to, int type, int protocol, int scope, int table) {
  rtmsg fixed{};
  fixed.rtm_family = to.address.family();
  fixed.rtm_dst_len = to.prefix;
  fixed.rtm_table = table;
  fixed.rtm_protocol = protocol;
  fixed.rtm_scope = scope;
  fixed.rtm_type = type;
  // Only the result of a look-up comes from no routing protocol.
  fixed.rtm_flags = protocol == RTPROT_UNSPEC && to.address.is_v4() ? RTM_F_CLONED : 0;
  return std::string(bytes_of(fixed)) + plain_attribute(RTA_TABLE, table) +
         (to.prefix == 0 ? "" : attribute(RTA_DST, to.address.bytes()));
}

}  // namespace

std::string link_message(const HostSockets& sockets, Interface interface, std::string_view qdisc) {
  // RFC 2863's states, which only the kernel's header names.
  constexpr std::uint8_t kUnknown = 0;
  constexpr std::uint8_t kDown = 2;
  constexpr std::uint8_t kUp = 6;
  Transport& transport = sockets.transport();
  const bool is_lo = interface == Interface::lo;
  const bool runs = is_running(interface, transport.settings());
  const InterfaceCounters counters = transport.counters().interfaces[interface];
  const ifinfomsg fixed{.ifi_type = static_cast<std::uint16_t>(is_lo ? ARPHRD_LOOPBACK : ARPHRD_ETHER),
                        .ifi_index = static_cast<int>(interface),
                        .ifi_flags = flags_of(interface, transport.settings())};
  return std::string(bytes_of(fixed)) + text_attribute(IFLA_IFNAME, name_of(interface)) +
         plain_attribute(IFLA_TXQLEN, kTransmitQueueLength) +
         plain_attribute(IFLA_OPERSTATE, is_lo  ? kUnknown
                                         : runs ? kUp
                                                : kDown) +
         plain_attribute(IFLA_LINKMODE, std::uint8_t{0}) +
         plain_attribute(IFLA_MTU, static_cast<std::uint32_t>(transport.interface_mtu(interface).count)) +
         plain_attribute(IFLA_GROUP, 0) + plain_attribute(IFLA_CARRIER, runs) +
         text_attribute(IFLA_QDISC, qdisc) + attribute(IFLA_ADDRESS, sockets.hardware_address(interface)) +
         attribute(IFLA_BROADCAST, std::string(IFHWADDRLEN, is_lo ? '\0' : '\xff')) +
         plain_attribute(IFLA_STATS64, statistics_of<rtnl_link_stats64>(counters)) +
         plain_attribute(IFLA_STATS, statistics_of<rtnl_link_stats>(counters));
}

std::string address_message(const InterfaceAddress& address, const HostNetwork& network) {
  const auto& [own, prefix] = address.subnet;
  const auto primary = std::ranges::find_if(network.addresses, [&](const InterfaceAddress& other) {
    return other.subnet.prefix == address.subnet.prefix && other.subnet.has(address.subnet.address);
  });
  const bool is_secondary = own.is_v4() && primary != network.addresses.end() && *primary != address;
  ifaddrmsg fixed{};
  fixed.ifa_family = own.family();
  fixed.ifa_prefixlen = prefix;
  fixed.ifa_flags = IFA_F_PERMANENT | (is_secondary ? IFA_F_SECONDARY : 0);
  fixed.ifa_scope = own.is_loopback() ? RT_SCOPE_HOST : own.needs_scope() ? RT_SCOPE_LINK : RT_SCOPE_UNIVERSE;
  fixed.ifa_index = static_cast<int>(address.interface);
  std::string bytes = std::string(bytes_of(fixed)) + attribute(IFA_ADDRESS, own.bytes());
  if (own.is_v4()) bytes += attribute(IFA_LOCAL, own.bytes());
  if (const auto broadcast = broadcast_of(address)) bytes += attribute(IFA_BROADCAST, broadcast->bytes());
  if (own.is_v4()) bytes += text_attribute(IFA_LABEL, label_of(address));
  return bytes + plain_attribute(IFA_FLAGS, std::uint32_t{fixed.ifa_flags}) +
         plain_attribute(IFA_CACHEINFO, ifa_cacheinfo{UINT32_MAX, UINT32_MAX});
}

std::string route_message(const Route& route) {
  const bool leads_out = route.type == Route::Type::unicast;
  std::string bytes =
      route_start(route.to, static_cast<int>(route.type), route.source ? RTPROT_KERNEL : RTPROT_BOOT,
                  leads_out && route.to.address.is_v4() ? RT_SCOPE_LINK : RT_SCOPE_UNIVERSE, RT_TABLE_MAIN);
  if (route.metric != 0) bytes += plain_attribute(RTA_PRIORITY, route.metric);
  if (route.source && route.source->is_v4()) bytes += attribute(RTA_PREFSRC, route.source->bytes());
  return bytes + (leads_out ? plain_attribute(RTA_OIF, Interface::eth0) : "");
}

std::string found_route_message(const HostNetwork& network, IpAddress destination) {
  if (const int error = network.send_error(destination)) throw CallError{error};
  const bool is_own = network.is_own(destination);
  const int type = is_own                              ? RTN_LOCAL
                   : destination.is_multicast()        ? RTN_MULTICAST
                   : network.is_broadcast(destination) ? RTN_BROADCAST
                                                       : RTN_UNICAST;
  const auto source = network.source_towards(destination);
  return route_start({destination, destination.bit_count()}, type, RTPROT_UNSPEC, RT_SCOPE_UNIVERSE,
                     RT_TABLE_MAIN) +
         plain_attribute(RTA_OIF, is_own ? Interface::lo : Interface::eth0) +
         (source ? attribute(RTA_PREFSRC, source->bytes()) : "");
}

}  // namespace vgrid::netlink
