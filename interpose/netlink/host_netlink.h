// Answers a host's netlink requests in the kernel's place, for the three protocols whose subject is the
// network: interfaces and routes, packet filters, and the list of sockets.
#pragma once

#include <map>

#include "interpose/net/host_sockets.h"
#include "interpose/netlink/nf_tables.h"
#include "interpose/netlink/rtnetlink.h"

namespace vgrid::netlink {

class NetlinkSocket;

class HostNetlink {
 public:
  explicit HostNetlink(HostSockets& host_sockets)
      : sockets(host_sockets), routes(host_sockets), filters(host_sockets.transport()) {}

  static bool answers(int protocol) {
    return protocol == NETLINK_ROUTE || protocol == NETLINK_NETFILTER || protocol == NETLINK_SOCK_DIAG;
  }
  void reboot() {
    routes.reboot();
    filters.reboot();
  }

  HostSockets& sockets;
  Rtnetlink routes;
  NfTables filters;
  /// The sockets that have a name, by protocol and port id.
  std::map<std::pair<int, std::uint32_t>, NetlinkSocket*> bound;
};

}  // namespace vgrid::netlink
