// NETLINK_SOCK_DIAG, by which `ss` lists sockets.
#pragma once

#include "interpose/net/host_sockets.h"
#include "interpose/netlink/message.h"

namespace vgrid::netlink {

/// Only Internet sockets. For the others, programs fall back on /proc/net.
Replies diagnose_sockets(HostSockets& sockets, const Request& request);

}  // namespace vgrid::netlink
