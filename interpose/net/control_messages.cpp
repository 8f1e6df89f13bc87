#include "interpose/net/control_messages.h"

#include <netinet/in.h>
#include <netinet/udp.h>

#include <ctime>
// After <ctime>, which it needs and does not include.
#include <linux/errqueue.h>

#include "core/bytes.h"
#include "interpose/net/socket_address.h"
#include "interpose/trace/time_formats.h"

namespace vgrid {
namespace {

void add_message(std::string& messages, int level, int type, std::string_view data) {
  messages.append(bytes_of(cmsghdr{CMSG_LEN(data.size()), level, type})).append(data);
  messages.resize(CMSG_ALIGN(messages.size()));
}

std::string error_report(const IcmpFault& fault, int family, bool over_ipv6) {
  sock_extended_err error{static_cast<__u32>(fault.error), SO_EE_ORIGIN_ICMP, fault.type, fault.code};
  if (fault.mtu) {
    error = {.ee_errno = EMSGSIZE, .ee_origin = SO_EE_ORIGIN_LOCAL, .ee_info = *fault.mtu};
    return std::string(bytes_of(error)).append(encode_address(family, {}).size(), '\0');
  }
  if (over_ipv6) {
    // On loopback, the only error is ICMPv6's "destination unreachable", for a port.
    error = {.ee_errno = error.ee_errno, .ee_origin = SO_EE_ORIGIN_ICMP6, .ee_type = 1, .ee_code = 4};
  }
  return std::string(bytes_of(error)) + encode_address(family, {over_ipv6 ? kLoopback6 : fault.reporter});
}

template <class Value>
Value value_of(std::string_view data) {
  if (data.size() != sizeof(Value)) throw CallError{EINVAL};
  return header_at<Value>(data, 0);
}

int byte_in(std::string_view data, int least) {
  const int number = value_of<int>(data);
  if (number < least || number > UINT8_MAX) throw CallError{EINVAL};
  return number;
}

void apply_ipv4(SendSettings& settings, int type, std::string_view data) {
  if (type == IP_PKTINFO) {
    settings.source = {ntohl(value_of<in_pktinfo>(data).ipi_spec_dst.s_addr)};
  } else if (type == IP_TTL) {
    settings.time_to_live = byte_in(data, 1);
  } else if (type == IP_TOS) {
    settings.type_of_service = data.size() == 1 ? static_cast<unsigned char>(data[0]) : byte_in(data, 0);
  } else {
    throw CallError{EINVAL};
  }
}

void apply_ipv6(SendSettings& settings, bool over_ipv6, int type, std::string_view data) {
  if (type == IPV6_PKTINFO) {
    const in6_addr source = value_of<in6_pktinfo>(data.substr(0, sizeof(in6_pktinfo))).ipi6_addr;
    const bool is_own = over_ipv6 ? IN6_IS_ADDR_LOOPBACK(&source) : IN6_IS_ADDR_V4MAPPED(&source);
    if (!is_own && !IN6_IS_ADDR_UNSPECIFIED(&source)) throw CallError{EINVAL};
    if (!over_ipv6) settings.source = {ntohl(source.s6_addr32[3])};
  } else if (!over_ipv6) {
    return;
  } else if (type == IPV6_HOPLIMIT || type == IPV6_TCLASS) {
    const int number = byte_in(data, -1);
    if (number >= 0) (type == IPV6_HOPLIMIT ? settings.time_to_live : settings.type_of_service) = number;
  } else if (type == IPV6_DONTFRAG) {
    settings.may_fragment = value_of<int>(data) == 0;
  } else {
    throw CallError{EINVAL};
  }
}

// Linux passes over the messages of other protocols, and those of Unix sockets.
void apply(SendSettings& settings, bool over_ipv6, const cmsghdr& header, std::string_view data) {
  const int type = header.cmsg_type;
  if (header.cmsg_level == IPPROTO_IP && !over_ipv6) apply_ipv4(settings, type, data);
  if (header.cmsg_level == IPPROTO_IPV6) apply_ipv6(settings, over_ipv6, type, data);
  if (header.cmsg_level == IPPROTO_UDP) {
    if (type != UDP_SEGMENT) throw CallError{EINVAL};
    settings.segment_size = value_of<std::uint16_t>(data);
  }
  const bool is_harmless =
      type == SCM_RIGHTS || type == SCM_CREDENTIALS || type == SO_MARK || type == SO_PRIORITY;
  if (header.cmsg_level == SOL_SOCKET && !is_harmless) throw CallError{EINVAL};
}

}  // namespace

// In Linux's order, which shows when they do not all fit.
std::string control_messages_for(const Datagram& datagram, int family, const SocketOptions& options) {
  std::string messages;
  const auto add_if = [&](OptionName option, int type, std::string_view data) {
    if (options[option]) add_message(messages, option.level, type, data);
  };
  if (options[{SOL_SOCKET, SO_TIMESTAMPNS}]) {
    add_message(messages, SOL_SOCKET, SCM_TIMESTAMPNS, bytes_of(to_timespec(datagram.arrived)));
  } else {
    add_if({SOL_SOCKET, SO_TIMESTAMP}, SCM_TIMESTAMP, bytes_of(to_timeval(datagram.arrived)));
  }
  if (datagram.dropped > 0) add_if({SOL_SOCKET, SO_RXQ_OVFL}, SO_RXQ_OVFL, bytes_of(datagram.dropped));
  const Endpoint& to = datagram.ends.local;
  const bool over_ipv6 = to.address == kLoopback6 || datagram.ends.remote.address == kLoopback6;
  const int interface = to.address.is_loopback() ? kLoopbackIndex : kEthernetIndex;
  const std::string to_six = encode_address(AF_INET6, to);
  add_if(
      {IPPROTO_IPV6, IPV6_RECVPKTINFO}, IPV6_PKTINFO,
      bytes_of(in6_pktinfo{header_at<sockaddr_in6>(to_six, 0).sin6_addr, static_cast<unsigned>(interface)}));
  if (over_ipv6) {
    add_if({IPPROTO_IPV6, IPV6_RECVHOPLIMIT}, IPV6_HOPLIMIT, bytes_of(int{datagram.time_to_live}));
    add_if({IPPROTO_IPV6, IPV6_RECVTCLASS}, IPV6_TCLASS, bytes_of(int{datagram.type_of_service}));
    add_if({IPPROTO_IPV6, IPV6_RECVORIGDSTADDR}, IPV6_ORIGDSTADDR, to_six);
  } else {
    const in_addr address{htonl(to.address.bits)};
    add_if({IPPROTO_IP, IP_PKTINFO}, IP_PKTINFO, bytes_of(in_pktinfo{interface, address, address}));
    add_if({IPPROTO_IP, IP_RECVTTL}, IP_TTL, bytes_of(int{datagram.time_to_live}));
    add_if({IPPROTO_IP, IP_RECVTOS}, IP_TOS, bytes_of(datagram.type_of_service));
    add_if({IPPROTO_IP, IP_RECVORIGDSTADDR}, IP_ORIGDSTADDR, encode_address(AF_INET, to));
  }
  if (const auto& fault = datagram.fault) {
    add_message(messages, family == AF_INET ? IPPROTO_IP : IPPROTO_IPV6,
                family == AF_INET ? IP_RECVERR : IPV6_RECVERR, error_report(*fault, family, over_ipv6));
  }
  return messages;
}

SendSettings SendSettings::of(const SocketOptions& options, bool over_ipv6, std::string_view messages) {
  const auto option = [&](int of_ipv4, int of_ipv6) {
    return options[over_ipv6 ? OptionName{IPPROTO_IPV6, of_ipv6} : OptionName{IPPROTO_IP, of_ipv4}];
  };
  const int discovery = option(IP_MTU_DISCOVER, IPV6_MTU_DISCOVER);
  SendSettings settings{.time_to_live = option(IP_TTL, IPV6_UNICAST_HOPS),
                        .type_of_service = option(IP_TOS, IPV6_TCLASS),
                        .segment_size = static_cast<std::size_t>(options[{IPPROTO_UDP, UDP_SEGMENT}]),
                        .may_fragment = discovery != IP_PMTUDISC_DO && discovery != IP_PMTUDISC_PROBE &&
                                        !(over_ipv6 && options[{IPPROTO_IPV6, IPV6_DONTFRAG}])};
  while (messages.size() >= sizeof(cmsghdr)) {
    const auto header = header_at<cmsghdr>(messages, 0);
    if (header.cmsg_len < sizeof header || header.cmsg_len > messages.size()) throw CallError{EINVAL};
    apply(settings, over_ipv6, header, messages.substr(sizeof header, header.cmsg_len - sizeof header));
    messages.remove_prefix(std::min(CMSG_ALIGN(header.cmsg_len), messages.size()));
  }
  return settings;
}

}  // namespace vgrid
