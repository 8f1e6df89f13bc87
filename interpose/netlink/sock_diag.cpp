#include "interpose/netlink/sock_diag.h"

#include <linux/inet_diag.h>
#include <linux/sock_diag.h>

#include "interpose/net/socket_table.h"
#include "interpose/net/tcp_info.h"

namespace vgrid::netlink {
namespace {

std::string describe_socket(const SocketRow& row, unsigned extensions) {
  inet_diag_msg message{.idiag_family = static_cast<std::uint8_t>(row.family),
                        .idiag_state = static_cast<std::uint8_t>(row.state),
                        .id = {htons(row.ends.local.port), htons(row.ends.remote.port)},
                        .idiag_rqueue = static_cast<std::uint32_t>(row.receive_queue),
                        .idiag_wqueue = static_cast<std::uint32_t>(row.send_queue),
                        .idiag_uid = row.user,
                        .idiag_inode = static_cast<std::uint32_t>(row.inode)};
  for (const auto& [address, field] : {std::pair(row.ends.local.address, message.id.idiag_src),
                                       {row.ends.remote.address, message.id.idiag_dst}})
    (row.family == AF_INET ? address.bytes() : address.mapped_bytes())
        .copy(reinterpret_cast<char*>(field), sizeof(in6_addr));
  std::string bytes(bytes_of(message));
  if (row.family == AF_INET6) bytes += plain_attribute(INET_DIAG_SKV6ONLY, row.is_only_ipv6);
  if (!row.connection || row.state == TcpState::time_wait) return bytes;
  const auto is_asked = [&](int type) { return (extensions >> (type - 1) & 1) != 0; };
  const auto& [ends, statistics, options, received] = *row.connection;
  if (is_asked(INET_DIAG_INFO)) bytes += attribute(INET_DIAG_INFO, encode_tcp_info(statistics, options));
  if (is_asked(INET_DIAG_CONG))
    bytes += text_attribute(INET_DIAG_CONG, kCongestionNames.at(index(options.host.tcp_congestion_control)));
  if (is_asked(INET_DIAG_SKMEMINFO)) {
    std::array<std::uint32_t, SK_MEMINFO_VARS> memory{};
    memory[SK_MEMINFO_RMEM_ALLOC] = row.receive_queue;
    memory[SK_MEMINFO_RCVBUF] = statistics.receive_buffer.count;
    memory[SK_MEMINFO_SNDBUF] = statistics.send_buffer.count;
    memory[SK_MEMINFO_WMEM_QUEUED] = row.send_queue;
    bytes += plain_attribute(INET_DIAG_SKMEMINFO, memory);
  }
  return bytes;
}

}  // namespace

// A request may have a filter on addresses. That only saves work, as `ss` filters the answer again.
Replies diagnose_sockets(HostSockets& sockets, const Request& request) {
  const auto asked = request.fixed<inet_diag_req_v2>();
  if (request.header.nlmsg_type == SOCK_DESTROY) throw NotModelled{"closing another program's socket"};
  const int protocol = asked.sdiag_protocol;
  if (request.header.nlmsg_type != SOCK_DIAG_BY_FAMILY || !request.is_dump() ||
      (asked.sdiag_family != AF_INET && asked.sdiag_family != AF_INET6) ||
      (protocol != IPPROTO_TCP && protocol != IPPROTO_UDP && protocol != IPPROTO_RAW))
    throw CallError{ENOENT};
  Replies replies;
  for (const SocketRow& row : list_sockets(sockets, protocol, asked.sdiag_family)) {
    if (asked.idiag_states >> static_cast<int>(row.state) & 1)
      replies.push_back({SOCK_DIAG_BY_FAMILY, describe_socket(row, asked.idiag_ext)});
  }
  return replies;
}

}  // namespace vgrid::netlink
