#include "interpose/net/option_table.h"

#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>

#include <algorithm>
#include <climits>
#include <map>
#include <vector>

// Only the kernel's header has these, and it cannot be included beside the C library's.
#define IPV6_FLOWINFO 11
#define IPV6_FLOWINFO_SEND 33

namespace vgrid {
namespace {

using Values = OptionSpec::Values;
using Kind = Values::Kind;

constexpr Values kFlag{};
constexpr Values kFlagOn{Kind::flag, 1};
constexpr Values kReadOnly{Kind::read_only};
constexpr Values number(int initial, int least, int most) { return {Kind::number, initial, least, most}; }
constexpr Values any(int initial) { return number(initial, INT_MIN, INT_MAX); }
constexpr Values or_default(int initial, int least) {
  return {Kind::number_or_default, initial, least, UINT8_MAX};
}
constexpr Values bytes(std::size_t least) { return {Kind::bytes, 0, static_cast<int>(least)}; }

#define OPTION(level, name, support, ...) \
  { #name, {level, name }, OptionSpec::Support::support, __VA_ARGS__ }

const std::vector<OptionSpec>& option_table() {
  static const std::vector<OptionSpec> table{
      OPTION(SOL_SOCKET, SO_ACCEPTCONN, works, kReadOnly),
      OPTION(SOL_SOCKET, SO_ATTACH_FILTER, works, bytes(0)),
      OPTION(SOL_SOCKET, SO_BINDTODEVICE, works, bytes(0)),
      OPTION(SOL_SOCKET, SO_BINDTOIFINDEX, works, number(0, 0, INT_MAX)),
      OPTION(SOL_SOCKET, SO_BROADCAST, works, kFlag),
      OPTION(SOL_SOCKET, SO_DETACH_FILTER, works, bytes(0)),
      OPTION(SOL_SOCKET, SO_DOMAIN, works, kReadOnly),
      OPTION(SOL_SOCKET, SO_ERROR, works, kReadOnly),
      OPTION(SOL_SOCKET, SO_KEEPALIVE, works, kFlag),
      OPTION(SOL_SOCKET, SO_LINGER, works, bytes(sizeof(linger))),
      OPTION(SOL_SOCKET, SO_LOCK_FILTER, works, kFlag),
      OPTION(SOL_SOCKET, SO_MAX_PACING_RATE, works, bytes(sizeof(int))),
      OPTION(SOL_SOCKET, SO_PEERCRED, works, kReadOnly),
      OPTION(SOL_SOCKET, SO_PROTOCOL, works, kReadOnly),
      OPTION(SOL_SOCKET, SO_RCVBUF, works, any(0)),
      OPTION(SOL_SOCKET, SO_RCVBUFFORCE, works, any(0)),
      OPTION(SOL_SOCKET, SO_RCVLOWAT, works, any(1)),
      OPTION(SOL_SOCKET, SO_RCVTIMEO, works, bytes(sizeof(timeval))),
      OPTION(SOL_SOCKET, SO_REUSEADDR, works, kFlag),
      OPTION(SOL_SOCKET, SO_REUSEPORT, works, kFlag),
      OPTION(SOL_SOCKET, SO_RXQ_OVFL, works, kFlag),
      OPTION(SOL_SOCKET, SO_SNDBUF, works, any(0)),
      OPTION(SOL_SOCKET, SO_SNDBUFFORCE, works, any(0)),
      OPTION(SOL_SOCKET, SO_SNDLOWAT, works, {Kind::read_only, 1}),
      OPTION(SOL_SOCKET, SO_SNDTIMEO, works, bytes(sizeof(timeval))),
      OPTION(SOL_SOCKET, SO_TIMESTAMP, works, kFlag),
      OPTION(SOL_SOCKET, SO_TIMESTAMPNS, works, kFlag),
      OPTION(SOL_SOCKET, SO_TYPE, works, kReadOnly),
      OPTION(SOL_SOCKET, SO_BSDCOMPAT, harmless, kFlag),
      OPTION(SOL_SOCKET, SO_BUSY_POLL, harmless, number(0, 0, INT_MAX)),
      OPTION(SOL_SOCKET, SO_DEBUG, harmless, kFlag),
      OPTION(SOL_SOCKET, SO_DONTROUTE, harmless, kFlag),
      OPTION(SOL_SOCKET, SO_INCOMING_CPU, harmless, any(-1)),
      OPTION(SOL_SOCKET, SO_INCOMING_NAPI_ID, harmless, kReadOnly),
      OPTION(SOL_SOCKET, SO_MARK, harmless, any(0)),
      OPTION(SOL_SOCKET, SO_NO_CHECK, harmless, kFlag),
      OPTION(SOL_SOCKET, SO_OOBINLINE, harmless, kFlag),
      OPTION(SOL_SOCKET, SO_PASSCRED, harmless, kFlag),
      OPTION(SOL_SOCKET, SO_PASSSEC, harmless, kFlag),
      OPTION(SOL_SOCKET, SO_PRIORITY, harmless, any(0)),
      OPTION(SOL_SOCKET, SO_ATTACH_BPF, refused, kFlag),
      OPTION(SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF, refused, kFlag),
      OPTION(SOL_SOCKET, SO_ATTACH_REUSEPORT_EBPF, refused, kFlag),
      OPTION(SOL_SOCKET, SO_PEEK_OFF, refused, kFlag),
      OPTION(SOL_SOCKET, SO_SELECT_ERR_QUEUE, refused, kFlag),
      OPTION(SOL_SOCKET, SO_TIMESTAMPING, refused, kFlag),
      OPTION(SOL_SOCKET, SO_TXTIME, refused, kFlag),
      OPTION(SOL_SOCKET, SO_ZEROCOPY, refused, kFlag),
      OPTION(IPPROTO_IP, IP_ADD_MEMBERSHIP, works, bytes(sizeof(ip_mreq))),
      OPTION(IPPROTO_IP, IP_ADD_SOURCE_MEMBERSHIP, works, bytes(sizeof(ip_mreq_source))),
      OPTION(IPPROTO_IP, IP_BLOCK_SOURCE, works, bytes(sizeof(ip_mreq_source))),
      OPTION(IPPROTO_IP, IP_DROP_MEMBERSHIP, works, bytes(sizeof(ip_mreq))),
      OPTION(IPPROTO_IP, IP_DROP_SOURCE_MEMBERSHIP, works, bytes(sizeof(ip_mreq_source))),
      OPTION(IPPROTO_IP, IP_FREEBIND, works, kFlag),
      OPTION(IPPROTO_IP, IP_HDRINCL, works, kFlag),
      OPTION(IPPROTO_IP, IP_MTU, works, kReadOnly),
      OPTION(IPPROTO_IP, IP_MTU_DISCOVER, works, number(IP_PMTUDISC_WANT, 0, IP_PMTUDISC_OMIT)),
      OPTION(IPPROTO_IP, IP_MULTICAST_ALL, works, kFlagOn),
      OPTION(IPPROTO_IP, IP_MULTICAST_IF, works, bytes(sizeof(in_addr))),
      OPTION(IPPROTO_IP, IP_MULTICAST_LOOP, works, kFlagOn),
      OPTION(IPPROTO_IP, IP_MULTICAST_TTL, works, or_default(1, 0)),
      OPTION(IPPROTO_IP, IP_PKTINFO, works, kFlag),
      OPTION(IPPROTO_IP, IP_RECVERR, works, kFlag),
      OPTION(IPPROTO_IP, IP_RECVORIGDSTADDR, works, kFlag),
      OPTION(IPPROTO_IP, IP_RECVTOS, works, kFlag),
      OPTION(IPPROTO_IP, IP_RECVTTL, works, kFlag),
      OPTION(IPPROTO_IP, IP_TOS, works, any(0)),
      OPTION(IPPROTO_IP, IP_TTL, works, or_default(64, 1)),
      OPTION(IPPROTO_IP, IP_UNBLOCK_SOURCE, works, bytes(sizeof(ip_mreq_source))),
      OPTION(IPPROTO_IP, MCAST_BLOCK_SOURCE, works, bytes(sizeof(group_req))),
      OPTION(IPPROTO_IP, MCAST_JOIN_GROUP, works, bytes(sizeof(group_req))),
      OPTION(IPPROTO_IP, MCAST_JOIN_SOURCE_GROUP, works, bytes(sizeof(group_req))),
      OPTION(IPPROTO_IP, MCAST_LEAVE_GROUP, works, bytes(sizeof(group_req))),
      OPTION(IPPROTO_IP, MCAST_LEAVE_SOURCE_GROUP, works, bytes(sizeof(group_req))),
      OPTION(IPPROTO_IP, MCAST_UNBLOCK_SOURCE, works, bytes(sizeof(group_req))),
      OPTION(IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, harmless, kFlag),
      OPTION(IPPROTO_IP, IP_PASSSEC, harmless, kFlag),
      OPTION(IPPROTO_IP, IP_RECVOPTS, harmless, kFlag),
      OPTION(IPPROTO_IP, IP_RETOPTS, harmless, kFlag),
      OPTION(IPPROTO_IP, IP_UNICAST_IF, harmless, any(0)),
      OPTION(IPPROTO_IP, IP_MINTTL, refused, kFlag),
      OPTION(IPPROTO_IP, IP_MSFILTER, refused, kFlag),
      OPTION(IPPROTO_IP, IP_NODEFRAG, refused, kFlag),
      OPTION(IPPROTO_IP, IP_OPTIONS, refused, bytes(0)),
      OPTION(IPPROTO_IP, IP_ROUTER_ALERT, refused, kFlag),
      OPTION(IPPROTO_IP, IP_TRANSPARENT, refused, kFlag),
      OPTION(IPPROTO_IPV6, IPV6_2292HOPLIMIT, works, kFlag),
      OPTION(IPPROTO_IPV6, IPV6_2292PKTINFO, works, kFlag),
      OPTION(IPPROTO_IPV6, IPV6_ADD_MEMBERSHIP, works, bytes(sizeof(ipv6_mreq))),
      OPTION(IPPROTO_IPV6, IPV6_DONTFRAG, works, kFlag),
      OPTION(IPPROTO_IPV6, IPV6_DROP_MEMBERSHIP, works, bytes(sizeof(ipv6_mreq))),
      OPTION(IPPROTO_IPV6, IPV6_FREEBIND, works, kFlag),
      OPTION(IPPROTO_IPV6, IPV6_MTU, works, any(0)),
      OPTION(IPPROTO_IPV6, IPV6_MTU_DISCOVER, works, number(IPV6_PMTUDISC_WANT, 0, IPV6_PMTUDISC_OMIT)),
      OPTION(IPPROTO_IPV6, IPV6_MULTICAST_ALL, works, kFlagOn),
      OPTION(IPPROTO_IPV6, IPV6_MULTICAST_HOPS, works, or_default(1, 0)),
      OPTION(IPPROTO_IPV6, IPV6_MULTICAST_IF, works, any(0)),
      OPTION(IPPROTO_IPV6, IPV6_MULTICAST_LOOP, works, number(1, 0, 1)),
      OPTION(IPPROTO_IPV6, IPV6_RECVERR, works, kFlag),
      OPTION(IPPROTO_IPV6, IPV6_RECVHOPLIMIT, works, kFlag),
      OPTION(IPPROTO_IPV6, IPV6_RECVORIGDSTADDR, works, kFlag),
      OPTION(IPPROTO_IPV6, IPV6_RECVPKTINFO, works, kFlag),
      OPTION(IPPROTO_IPV6, IPV6_RECVTCLASS, works, kFlag),
      OPTION(IPPROTO_IPV6, IPV6_TCLASS, works, or_default(0, 0)),
      OPTION(IPPROTO_IPV6, IPV6_UNICAST_HOPS, works, or_default(64, 0)),
      OPTION(IPPROTO_IPV6, IPV6_V6ONLY, works, kFlag),
      OPTION(IPPROTO_IPV6, MCAST_BLOCK_SOURCE, works, bytes(sizeof(group_req))),
      OPTION(IPPROTO_IPV6, MCAST_JOIN_GROUP, works, bytes(sizeof(group_req))),
      OPTION(IPPROTO_IPV6, MCAST_JOIN_SOURCE_GROUP, works, bytes(sizeof(group_req))),
      OPTION(IPPROTO_IPV6, MCAST_LEAVE_GROUP, works, bytes(sizeof(group_req))),
      OPTION(IPPROTO_IPV6, MCAST_LEAVE_SOURCE_GROUP, works, bytes(sizeof(group_req))),
      OPTION(IPPROTO_IPV6, MCAST_UNBLOCK_SOURCE, works, bytes(sizeof(group_req))),
      OPTION(IPPROTO_IPV6, IPV6_ADDR_PREFERENCES, harmless, any(0)),
      OPTION(IPPROTO_IPV6, IPV6_AUTOFLOWLABEL, harmless, kFlagOn),
      OPTION(IPPROTO_IPV6, IPV6_CHECKSUM, harmless, any(-1)),
      OPTION(IPPROTO_IPV6, IPV6_FLOWINFO, harmless, kFlag),
      OPTION(IPPROTO_IPV6, IPV6_FLOWINFO_SEND, harmless, kFlag),
      OPTION(IPPROTO_IPV6, IPV6_RECVDSTOPTS, harmless, kFlag),
      OPTION(IPPROTO_IPV6, IPV6_RECVHOPOPTS, harmless, kFlag),
      OPTION(IPPROTO_IPV6, IPV6_RECVPATHMTU, harmless, kFlag),
      OPTION(IPPROTO_IPV6, IPV6_RECVRTHDR, harmless, kFlag),
      OPTION(IPPROTO_IPV6, IPV6_UNICAST_IF, harmless, any(0)),
      OPTION(IPPROTO_IPV6, IPV6_ADDRFORM, refused, kFlag),
      OPTION(IPPROTO_IPV6, IPV6_DSTOPTS, refused, kFlag),
      OPTION(IPPROTO_IPV6, IPV6_HOPOPTS, refused, kFlag),
      OPTION(IPPROTO_IPV6, IPV6_PKTINFO, refused, kFlag),
      OPTION(IPPROTO_IPV6, IPV6_ROUTER_ALERT, refused, kFlag),
      OPTION(IPPROTO_IPV6, IPV6_RTHDR, refused, kFlag),
      OPTION(IPPROTO_IPV6, IPV6_TRANSPARENT, refused, kFlag),
      OPTION(IPPROTO_TCP, TCP_CONGESTION, works, bytes(1)),
      OPTION(IPPROTO_TCP, TCP_CORK, works, kFlag),
      OPTION(IPPROTO_TCP, TCP_DEFER_ACCEPT, works, any(0)),
      OPTION(IPPROTO_TCP, TCP_INFO, works, kReadOnly),
      OPTION(IPPROTO_TCP, TCP_KEEPCNT, works, number(0, 1, 127)),
      OPTION(IPPROTO_TCP, TCP_KEEPIDLE, works, number(0, 1, 32767)),
      OPTION(IPPROTO_TCP, TCP_KEEPINTVL, works, number(0, 1, 32767)),
      OPTION(IPPROTO_TCP, TCP_LINGER2, works, any(0)),
      OPTION(IPPROTO_TCP, TCP_MAXSEG, works, number(0, 0, 32767)),
      OPTION(IPPROTO_TCP, TCP_NODELAY, works, kFlag),
      OPTION(IPPROTO_TCP, TCP_NOTSENT_LOWAT, works, any(0)),
      OPTION(IPPROTO_TCP, TCP_QUICKACK, works, kFlagOn),
      OPTION(IPPROTO_TCP, TCP_SYNCNT, works, number(0, 1, 127)),
      OPTION(IPPROTO_TCP, TCP_THIN_LINEAR_TIMEOUTS, works, number(0, 0, 1)),
      OPTION(IPPROTO_TCP, TCP_USER_TIMEOUT, works, number(0, 0, INT_MAX)),
      OPTION(IPPROTO_TCP, TCP_WINDOW_CLAMP, works, any(0)),
      // By default, a Linux server gives out no cookies for Fast Open.
      OPTION(IPPROTO_TCP, TCP_FASTOPEN, harmless, number(0, 0, INT_MAX)),
      OPTION(IPPROTO_TCP, TCP_FASTOPEN_CONNECT, harmless, number(0, 0, 1)),
      OPTION(IPPROTO_TCP, TCP_INQ, refused, kFlag),
      OPTION(IPPROTO_TCP, TCP_MD5SIG, refused, kFlag),
      OPTION(IPPROTO_TCP, TCP_REPAIR, refused, kFlag),
      OPTION(IPPROTO_TCP, TCP_SAVE_SYN, refused, kFlag),
      OPTION(IPPROTO_TCP, TCP_ULP, refused, kFlag),
      OPTION(IPPROTO_UDP, UDP_CORK, works, kFlag),
      OPTION(IPPROTO_UDP, UDP_SEGMENT, works, number(0, 0, UINT16_MAX)),
      OPTION(IPPROTO_UDP, UDP_GRO, harmless, kFlag),
      OPTION(IPPROTO_UDP, UDP_NO_CHECK6_RX, harmless, kFlag),
      OPTION(IPPROTO_UDP, UDP_NO_CHECK6_TX, harmless, kFlag),
      OPTION(IPPROTO_UDP, UDP_ENCAP, refused, kFlag),
  };
  return table;
}

#undef OPTION

}  // namespace

const OptionSpec* find_option(OptionName option) {
  static const auto by_name = [] {
    std::map<OptionName, const OptionSpec*> specs;
    for (const OptionSpec& spec : option_table()) specs[spec.option] = &spec;
    return specs;
  }();
  const auto found = by_name.find(option);
  return found == by_name.end() ? nullptr : found->second;
}

std::string option_text(OptionName option) {
  const OptionSpec* spec = find_option(option);
  return spec ? spec->text : fmt::format("socket option {} of level {}", option.name, option.level);
}

std::string options_page() {
  constexpr std::array kSupport{"works", "harmless", "refused"};
  const std::map<int, const char*> levels{{SOL_SOCKET, "socket"},
                                          {IPPROTO_IP, "IP"},
                                          {IPPROTO_IPV6, "IPv6"},
                                          {IPPROTO_TCP, "TCP"},
                                          {IPPROTO_UDP, "UDP"}};
  std::string page =
      "## Socket options\n\n"
      "These are the options of Internet sockets. A warning names the option, the program and its host.\n\n"
      "- **works**: the option does what it does on Linux.\n"
      "- **harmless**: it is accepted, and can change neither a result nor a time. No queue on the grid has "
      "classes.\n"
      "- **refused**: it fails as on a kernel without it, as does any that is not listed. The run warns of "
      "it.\n\n"
      "| Level | Support | Options |\n|---|---|---|";
  const OptionSpec* last = nullptr;
  for (const OptionSpec& spec : option_table()) {
    const bool continues = last && last->option.level == spec.option.level && last->support == spec.support;
    page += continues ? fmt::format(", `{}`", spec.text)
                      : fmt::format("{}\n| {} | {} | `{}`", last ? " |" : "", levels.at(spec.option.level),
                                    kSupport.at(static_cast<std::size_t>(spec.support)), spec.text);
    last = &spec;
  }
  return page + " |\n";
}

}  // namespace vgrid
