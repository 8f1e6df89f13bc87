// A host's Internet sockets, as /proc/net and sock_diag list them.
#pragma once

#include <sys/types.h>

#include <vector>

#include "core/transport.h"

namespace vgrid {

class HostSockets;

struct SocketRow {
  int family;
  FourTuple ends;
  TcpState state;
  /// For a listener, the connections that wait, and how many may.
  std::size_t receive_queue = 0;
  std::size_t send_queue = 0;
  uid_t user = 0;
  /// 0 for a connection with no socket.
  ino_t inode = 0;
  bool is_only_ipv6 = false;
  std::optional<TcpEntry> connection;
};

/// Those of IPPROTO_TCP, IPPROTO_UDP or IPPROTO_ICMP, or all raw sockets for IPPROTO_RAW.
std::vector<SocketRow> list_sockets(HostSockets& sockets, int protocol, int family);

}  // namespace vgrid
