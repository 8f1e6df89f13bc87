// The ioctls that ask about a host's interfaces. Any socket takes them.
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>

#include <cstring>

#include "interpose/net/host_sockets.h"
#include "interpose/net/interface_facts.h"
#include "interpose/net/socket_address.h"
#include "interpose/syscalls/handlers.h"

namespace vgrid::calls {
namespace {

sockaddr as_sockaddr(IpAddress address) { return header_at<sockaddr>(encode_address(AF_INET, {address}), 0); }

long list_interfaces(const Call& call, const HostNetwork& network) {
  auto list = call.read<ifconf>(2);
  const GuestPtr<char> out{reinterpret_cast<std::uint64_t>(list.ifc_buf)};
  std::string entries;
  for (const InterfaceAddress& own : network.addresses) {
    if (!own.subnet.address.is_v4() ||
        (out && std::ssize(entries) + std::ssize(bytes_of(ifreq{})) > list.ifc_len))
      continue;
    ifreq entry{};
    label_of(own).copy(entry.ifr_name, IFNAMSIZ - 1);
    entry.ifr_addr = as_sockaddr(own.subnet.address);
    entries += bytes_of(entry);
  }
  if (out) call.memory().write_bytes(out, entries);
  list.ifc_len = static_cast<int>(entries.size());
  call.memory().write(call.pointer<ifconf>(2), list);
  return 0;
}

// MPI libraries weigh an interface by its speed.
void describe_link(const Call& call, Interface interface, const ifreq& request) {
  const GuestPtr<ethtool_cmd> out{reinterpret_cast<std::uint64_t>(request.ifr_data)};
  if (interface != Interface::eth0 || call.memory().read(out.member<std::uint32_t>(0)) != ETHTOOL_GSET)
    throw CallError{EOPNOTSUPP};
  ethtool_cmd link{.cmd = ETHTOOL_GSET, .duplex = DUPLEX_FULL};
  ethtool_cmd_speed_set(&link, megabits_of_link(call.host().facts()));
  call.memory().write(out, link);
}

// A caller may say which of an interface's addresses it means.
void describe_address(const HostNetwork& network, std::string_view label, unsigned kind, ifreq& request) {
  const InterfaceAddress* found = nullptr;
  for (const InterfaceAddress& own : network.addresses) {
    const bool is_meant = bytes_of(as_sockaddr(own.subnet.address)) == bytes_of(request.ifr_addr);
    if (own.subnet.address.is_v4() && label_of(own) == label && (!found || is_meant)) found = &own;
  }
  if (!found) throw CallError{EADDRNOTAVAIL};
  const IpAddress mask = Subnet{kBroadcast, found->subnet.prefix}.first();
  request.ifr_addr = as_sockaddr(kind == SIOCGIFNETMASK   ? mask
                                 : kind == SIOCGIFBRDADDR ? broadcast_of(*found).value_or(kAny4)
                                                          : found->subnet.address);
}

void describe_interface(const Call& call, HostSockets& sockets, unsigned kind, ifreq& request) {
  const std::string label(request.ifr_name, strnlen(request.ifr_name, IFNAMSIZ));
  const auto interface = kind == SIOCGIFNAME ? interface_numbered(request.ifr_ifindex)
                                             : interface_named(label.substr(0, label.find(':')));
  if (!interface) throw CallError{ENODEV};
  const HostNetwork& network = sockets.transport().settings();
  if (kind == SIOCETHTOOL) return describe_link(call, *interface, request);
  if (kind == SIOCGIFADDR || kind == SIOCGIFDSTADDR || kind == SIOCGIFBRDADDR || kind == SIOCGIFNETMASK)
    return describe_address(network, label, kind, request);
  request.ifr_ifru = {};
  if (kind == SIOCGIFNAME) request.ifr_name[name_of(*interface).copy(request.ifr_name, IFNAMSIZ)] = '\0';
  if (kind == SIOCGIFNAME || kind == SIOCGIFINDEX) request.ifr_ifindex = static_cast<int>(*interface);
  if (kind == SIOCGIFFLAGS) request.ifr_flags = static_cast<short>(flags_of(*interface, network));
  if (kind == SIOCGIFMTU)
    request.ifr_mtu = static_cast<int>(sockets.transport().interface_mtu(*interface).count);
  if (kind == SIOCGIFTXQLEN) request.ifr_qlen = kTransmitQueueLength;
  if (kind == SIOCGIFHWADDR) {
    request.ifr_hwaddr.sa_family = *interface == Interface::lo ? ARPHRD_LOOPBACK : ARPHRD_ETHER;
    sockets.hardware_address(*interface).copy(request.ifr_hwaddr.sa_data, IFHWADDRLEN);
  }
}

}  // namespace

std::optional<Outcome> ask_interfaces(const Call& call, HostSockets& sockets, unsigned request) {
  constexpr std::array<unsigned, 13> kQuestions{
      SIOCGIFNAME,   SIOCGIFINDEX, SIOCGIFFLAGS,  SIOCGIFADDR, SIOCGIFDSTADDR, SIOCGIFBRDADDR, SIOCGIFNETMASK,
      SIOCGIFMETRIC, SIOCGIFMTU,   SIOCGIFHWADDR, SIOCGIFMAP,  SIOCGIFTXQLEN,  SIOCETHTOOL};
  if (request == SIOCGIFCONF) return Outcome::answer(list_interfaces(call, sockets.transport().settings()));
  if (std::ranges::count(kQuestions, request) > 0) {
    auto interface = call.read<ifreq>(2);
    describe_interface(call, sockets, request, interface);
    call.memory().write(call.pointer<ifreq>(2), interface);
    return Outcome::answer(0);
  }
  const bool is_other = request >= SIOCADDRT && request <= SIOCDEVPRIVATE && request != SIOCOUTQNSD;
  return is_other ? std::optional(Outcome::fail(EPERM)) : std::nullopt;
}

}  // namespace vgrid::calls
