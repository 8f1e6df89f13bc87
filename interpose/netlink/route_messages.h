// A host's links, addresses and routes as NETLINK_ROUTE describes them. Each function gives a message's
// payload.
#pragma once

#include "interpose/net/host_sockets.h"
#include "interpose/netlink/message.h"

namespace vgrid::netlink {

std::string link_message(const HostSockets& sockets, Interface interface, std::string_view qdisc);
/// `network` tells whether it is a secondary address.
std::string address_message(const InterfaceAddress& address, const HostNetwork& network);
std::string route_message(const Route& route);
/// The answer to `ip route get`. Throws CallError if there is no route.
std::string found_route_message(const HostNetwork& network, IpAddress destination);

}  // namespace vgrid::netlink
