#include "interpose/net/socket_table.h"

#include "interpose/net/datagram_socket.h"
#include "interpose/net/host_sockets.h"
#include "interpose/net/stream_socket.h"

namespace vgrid {
namespace {

SocketRow row_of(const HostSockets& sockets, const Socket& socket) {
  const int family = socket.kind().family;
  const Endpoint nobody{family == AF_INET ? kAny4 : IpAddress()};
  return {.family = family,
          .ends = {socket.local(), socket.peer().value_or(nobody)},
          .state = socket.peer() ? TcpState::established : TcpState::closed,
          .user = socket.owner(),
          .inode = sockets.shown_inode(socket.inode()),
          .is_only_ipv6 = family == AF_INET6 && socket.options()[{IPPROTO_IPV6, IPV6_V6ONLY}]};
}

std::vector<SocketRow> list_tcp(HostSockets& sockets) {
  std::vector<SocketRow> rows;
  std::map<FourTuple, const StreamSocket*> connected;
  for (const Socket* each : sockets.ports(IPPROTO_TCP).all()) {
    const auto* socket = static_cast<const StreamSocket*>(each);
    if (const auto ends = socket->ends()) connected[*ends] = socket;
    if (!socket->is_listening()) continue;
    SocketRow& row = rows.emplace_back(row_of(sockets, *socket));
    row.state = TcpState::listening;
    row.receive_queue = socket->statistics().outstanding;
    row.send_queue = socket->statistics().sacked;
  }
  for (const TcpEntry& entry : sockets.transport().connections()) {
    const StreamSocket* socket = connected.contains(entry.ends) ? connected.at(entry.ends) : nullptr;
    SocketRow& row =
        rows.emplace_back(socket ? row_of(sockets, *socket) : SocketRow{entry.ends.local.address.family()});
    row.ends = entry.ends;
    row.state = entry.statistics.state;
    row.receive_queue = entry.received.count + (socket ? socket->unread_in_pair() : 0);
    row.send_queue = entry.statistics.unacknowledged.count;
    row.connection = entry;
  }
  return rows;
}

}  // namespace

std::vector<SocketRow> list_sockets(HostSockets& sockets, int protocol, int family) {
  std::vector<SocketRow> rows;
  const auto add = [&](const DatagramSocket& socket) {
    SocketRow& row = rows.emplace_back(row_of(sockets, socket));
    row.receive_queue = socket.charged();
    if (protocol == IPPROTO_RAW) row.ends.local.port = socket.kind().protocol;
  };
  if (protocol == IPPROTO_TCP) {
    rows = list_tcp(sockets);
  } else if (protocol == IPPROTO_RAW) {
    for (const DatagramSocket* socket : sockets.raw_sockets) add(*socket);
  } else {
    for (const Socket* socket : sockets.ports(protocol).all())
      add(*static_cast<const DatagramSocket*>(socket));
  }
  std::erase_if(rows, [&](const SocketRow& row) { return row.family != family; });
  return rows;
}

}  // namespace vgrid
