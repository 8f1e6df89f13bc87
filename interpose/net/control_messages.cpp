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

std::string error_report(const IcmpFault& fault, int family) {
  sock_extended_err error{.ee_errno = static_cast<__u32>(fault.error),
                          .ee_origin = SO_EE_ORIGIN_LOCAL,
                          .ee_info = fault.reason.mtu};
  if (!fault.reporter) return std::string(bytes_of(error)).append(encode_address(family, {}).size(), '\0');
  error.ee_origin = fault.reporter->is_v4() ? SO_EE_ORIGIN_ICMP : SO_EE_ORIGIN_ICMP6;
  error.ee_type = fault.reason.type;
  error.ee_code = fault.reason.code;
  return std::string(bytes_of(error)) + encode_address(family, {*fault.reporter});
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
    const auto information = value_of<in_pktinfo>(data);
    settings.source = IpAddress::of_bytes(bytes_of(information.ipi_spec_dst));
    if (information.ipi_ifindex != 0) settings.interface = information.ipi_ifindex;
  } else if (type == IP_TTL) {
    settings.time_to_live = byte_in(data, 1);
  } else if (type == IP_TOS) {
    settings.type_of_service = data.size() == 1 ? static_cast<unsigned char>(data[0]) : byte_in(data, 0);
  } else {
    throw CallError{EINVAL};
  }
}

void apply_ipv6(SendSettings& settings, bool over_ipv6, int type, std::string_view data) {
  if (type == IPV6_PKTINFO || type == IPV6_2292PKTINFO) {
    const auto information = value_of<in6_pktinfo>(data.substr(0, sizeof(in6_pktinfo)));
    settings.source = IpAddress::of_bytes(bytes_of(information.ipi6_addr));
    if (settings.source != IpAddress() && settings.source.is_v4() == over_ipv6) throw CallError{EINVAL};
    if (information.ipi6_ifindex != 0) settings.interface = static_cast<int>(information.ipi6_ifindex);
  } else if (!over_ipv6) {
    return;
  } else if (type == IPV6_HOPLIMIT || type == IPV6_2292HOPLIMIT || type == IPV6_TCLASS) {
    const int number = byte_in(data, -1);
    if (number >= 0) (type == IPV6_TCLASS ? settings.type_of_service : settings.time_to_live) = number;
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

void add_control_message(std::string& messages, int level, int type, std::string_view data) {
  messages.append(bytes_of(cmsghdr{CMSG_LEN(data.size()), level, type})).append(data);
  messages.resize(CMSG_ALIGN(messages.size()));
}

std::string timestamp_message(Duration date, bool in_microseconds, bool in_nanoseconds) {
  std::string message;
  if (in_nanoseconds) {
    add_control_message(message, SOL_SOCKET, SCM_TIMESTAMPNS, bytes_of(to_timespec(date)));
  } else if (in_microseconds) {
    add_control_message(message, SOL_SOCKET, SCM_TIMESTAMP, bytes_of(to_timeval(date)));
  }
  return message;
}

// In Linux's order, which shows when they do not all fit.
std::string control_messages_for(const Datagram& datagram, int family, const SocketOptions& options,
                                 const HostNetwork& host) {
  std::string messages = timestamp_message(datagram.arrived, options[{SOL_SOCKET, SO_TIMESTAMP}],
                                           options[{SOL_SOCKET, SO_TIMESTAMPNS}]);
  const auto add_if = [&](OptionName option, int type, std::string_view data) {
    if (options[option]) add_control_message(messages, option.level, type, data);
  };
  if (datagram.dropped > 0) add_if({SOL_SOCKET, SO_RXQ_OVFL}, SO_RXQ_OVFL, bytes_of(datagram.dropped));
  const Endpoint& to = datagram.ends.local;
  const bool over_ipv6 = !datagram.ends.remote.address.is_v4();
  const auto interface = static_cast<int>(datagram.interface);
  const std::string to_six = encode_address(AF_INET6, to);
  const in6_pktinfo arrival{header_at<sockaddr_in6>(to_six, 0).sin6_addr, static_cast<unsigned>(interface)};
  add_if({IPPROTO_IPV6, IPV6_RECVPKTINFO}, IPV6_PKTINFO, bytes_of(arrival));
  if (over_ipv6) {
    add_if({IPPROTO_IPV6, IPV6_RECVHOPLIMIT}, IPV6_HOPLIMIT, bytes_of(int{datagram.time_to_live}));
    add_if({IPPROTO_IPV6, IPV6_RECVTCLASS}, IPV6_TCLASS, bytes_of(int{datagram.type_of_service}));
    add_if({IPPROTO_IPV6, IPV6_2292PKTINFO}, IPV6_2292PKTINFO, bytes_of(arrival));
    add_if({IPPROTO_IPV6, IPV6_2292HOPLIMIT}, IPV6_2292HOPLIMIT, bytes_of(int{datagram.time_to_live}));
    add_if({IPPROTO_IPV6, IPV6_RECVORIGDSTADDR}, IPV6_ORIGDSTADDR, to_six);
  } else {
    const IpAddress own = host.is_group(to.address)
                              ? host.source_towards(datagram.ends.remote.address).value_or(kAny4)
                              : to.address;
    add_if({IPPROTO_IP, IP_PKTINFO}, IP_PKTINFO,
           bytes_of(in_pktinfo{interface, {htonl(own.v4().bits)}, {htonl(to.address.v4().bits)}}));
    add_if({IPPROTO_IP, IP_RECVTTL}, IP_TTL, bytes_of(int{datagram.time_to_live}));
    add_if({IPPROTO_IP, IP_RECVTOS}, IP_TOS, bytes_of(datagram.type_of_service));
    add_if({IPPROTO_IP, IP_RECVORIGDSTADDR}, IP_ORIGDSTADDR, encode_address(AF_INET, to));
  }
  if (const auto& fault = datagram.fault) {
    add_control_message(messages, family == AF_INET ? IPPROTO_IP : IPPROTO_IPV6,
                        family == AF_INET ? IP_RECVERR : IPV6_RECVERR, error_report(*fault, family));
  }
  return messages;
}

SendSettings SendSettings::of(const SocketOptions& options, IpAddress to, std::string_view messages) {
  const bool over_ipv6 = !to.is_v4();
  const auto option = [&](int of_ipv4, int of_ipv6) {
    return options[over_ipv6 ? OptionName{IPPROTO_IPV6, of_ipv6} : OptionName{IPPROTO_IP, of_ipv4}];
  };
  const int discovery = option(IP_MTU_DISCOVER, IPV6_MTU_DISCOVER);
  SendSettings settings{.interface = over_ipv6 ? options[{IPPROTO_IPV6, IPV6_MULTICAST_IF}]
                                               : options.multicast_interface().first,
                        .time_to_live = to.is_multicast() ? option(IP_MULTICAST_TTL, IPV6_MULTICAST_HOPS)
                                                          : option(IP_TTL, IPV6_UNICAST_HOPS),
                        .type_of_service = option(IP_TOS, IPV6_TCLASS),
                        .segment_size = static_cast<std::size_t>(options[{IPPROTO_UDP, UDP_SEGMENT}]),
                        .may_fragment = discovery != IP_PMTUDISC_DO && discovery != IP_PMTUDISC_PROBE &&
                                        !(over_ipv6 && options[{IPPROTO_IPV6, IPV6_DONTFRAG}]),
                        .may_be_fragmented = discovery == IP_PMTUDISC_DONT || discovery > IP_PMTUDISC_PROBE,
                        .heeds_path_mtu = discovery < IP_PMTUDISC_PROBE};
  while (messages.size() >= sizeof(cmsghdr)) {
    const auto header = header_at<cmsghdr>(messages, 0);
    if (header.cmsg_len < sizeof header || header.cmsg_len > messages.size()) throw CallError{EINVAL};
    apply(settings, over_ipv6, header, messages.substr(sizeof header, header.cmsg_len - sizeof header));
    messages.remove_prefix(std::min(CMSG_ALIGN(header.cmsg_len), messages.size()));
  }
  return settings;
}

}  // namespace vgrid
