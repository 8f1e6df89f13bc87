#include "core/icmp.h"

#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include <array>
#include <cerrno>

#include "core/bytes.h"

namespace vgrid {
namespace {

/// Both versions lay it out alike, but that IPv4 has only the last two bytes for the MTU.
struct ErrorHeader {
  std::uint8_t type;
  std::uint8_t code;
  std::uint16_t checksum;
  std::uint32_t mtu;
};

struct Meaning {
  int error;
  bool is_hard;
};

std::optional<int> type_of(const IpPacket& packet) {
  if (!packet.is_icmp() || packet.fragment_offset > 0 || packet.payload.size() < sizeof(ErrorHeader))
    return std::nullopt;
  return static_cast<std::uint8_t>(packet.payload[0]);
}

std::optional<Meaning> meaning_in_ipv4(const ErrorHeader& header) {
  // By the code of "destination unreachable".
  constexpr std::array<Meaning, 14> kMeanings{{{ENETUNREACH, false},
                                               {EHOSTUNREACH, false},
                                               {ENOPROTOOPT, true},
                                               {ECONNREFUSED, true},
                                               {EMSGSIZE, true},
                                               {EOPNOTSUPP, false},
                                               {ENETUNREACH, true},
                                               {EHOSTDOWN, true},
                                               {ENONET, true},
                                               {ENETUNREACH, true},
                                               {EHOSTUNREACH, true},
                                               {ENETUNREACH, false},
                                               {EHOSTUNREACH, false},
                                               {EHOSTUNREACH, true}}};
  if (header.type == ICMP_TIME_EXCEEDED) return Meaning{EHOSTUNREACH, false};
  if (header.type != ICMP_DEST_UNREACH) return std::nullopt;
  return kMeanings[std::min<std::size_t>(header.code, kMeanings.size() - 1)];
}

std::optional<Meaning> meaning_in_ipv6(const ErrorHeader& header) {
  constexpr std::array<Meaning, 6> kMeanings{{{ENETUNREACH, false},
                                              {EACCES, true},
                                              {EHOSTUNREACH, false},
                                              {EHOSTUNREACH, false},
                                              {ECONNREFUSED, true},
                                              {EACCES, true}}};
  if (header.type == ICMP6_TIME_EXCEEDED) return Meaning{EHOSTUNREACH, false};
  if (header.type == ICMP6_PACKET_TOO_BIG) return Meaning{EMSGSIZE, true};
  if (header.type != ICMP6_DST_UNREACH) return std::nullopt;
  return kMeanings[std::min<std::size_t>(header.code, kMeanings.size() - 1)];
}

}  // namespace

std::uint8_t icmp_protocol(bool is_v4) {
  return is_v4 ? std::uint8_t{IPPROTO_ICMP} : std::uint8_t{IPPROTO_ICMPV6};
}

bool is_echo_request(const IpPacket& packet) {
  return !packet.is_fragment() && type_of(packet) == (packet.is_v4() ? ICMP_ECHO : ICMP6_ECHO_REQUEST);
}

bool is_echo_reply(const IpPacket& packet) {
  return !packet.is_fragment() && type_of(packet) == (packet.is_v4() ? ICMP_ECHOREPLY : ICMP6_ECHO_REPLY);
}

IpPacket echo_reply(const IpPacket& request, IpAddress from) {
  IpPacket reply{{from, request.source, request.protocol, kInitialTtl, request.type_of_service},
                 request.payload};
  reply.payload[0] = static_cast<char>(request.is_v4() ? ICMP_ECHOREPLY : ICMP6_ECHO_REPLY);
  return reply;
}

IcmpReason IcmpReason::unreachable(std::uint8_t code, bool is_v4) {
  return {static_cast<std::uint8_t>(is_v4 ? ICMP_DEST_UNREACH : ICMP6_DST_UNREACH), code};
}

IcmpReason IcmpReason::of(Kind kind, bool is_v4, Bytes mtu) {
  constexpr std::array<std::array<IcmpReason, 2>, 6> kNumbers{{
      {{{ICMP_DEST_UNREACH, ICMP_NET_UNREACH}, {ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_NOROUTE}}},
      {{{ICMP_DEST_UNREACH, ICMP_HOST_UNREACH}, {ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_ADDR}}},
      {{{ICMP_DEST_UNREACH, ICMP_PORT_UNREACH}, {ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_NOPORT}}},
      {{{ICMP_DEST_UNREACH, ICMP_PKT_FILTERED}, {ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_ADMIN}}},
      {{{ICMP_DEST_UNREACH, ICMP_FRAG_NEEDED}, {ICMP6_PACKET_TOO_BIG, 0}}},
      {{{ICMP_TIME_EXCEEDED, ICMP_EXC_TTL}, {ICMP6_TIME_EXCEEDED, ICMP6_TIME_EXCEED_TRANSIT}}},
  }};
  IcmpReason reason = kNumbers.at(kind)[is_v4 ? 0 : 1];
  reason.mtu = mtu.count;
  return reason;
}

std::optional<IpPacket> icmp_error(const IpPacket& cause, IcmpReason reason, IpAddress from) {
  if (cause.fragment_offset > 0 || parse_icmp_error(cause)) return std::nullopt;
  // As Linux does, it quotes as much as every link must be able to carry.
  const std::size_t room = (cause.is_v4() ? 576 : 1280) - ip_header_size(cause.is_v4()) - sizeof(ErrorHeader);
  return IpPacket{{from, cause.source, icmp_protocol(cause.is_v4())},
                  std::string(bytes_of(ErrorHeader{reason.type, reason.code, 0, htonl(reason.mtu)})) +
                      with_ip_header(cause).substr(0, room)};
}

std::optional<IcmpError> parse_icmp_error(const IpPacket& packet) {
  if (!type_of(packet)) return std::nullopt;
  const auto header = header_at<ErrorHeader>(packet.payload, 0);
  const auto meaning = packet.is_v4() ? meaning_in_ipv4(header) : meaning_in_ipv6(header);
  auto cause = meaning ? parse_ip(std::string_view(packet.payload).substr(sizeof header)) : std::nullopt;
  if (!cause || cause->is_v4() != packet.is_v4() || cause->fragment_offset > 0) return std::nullopt;
  cause->more_fragments = false;
  const std::uint32_t mtu = meaning->error == EMSGSIZE ? ntohl(header.mtu) & 0xffff : 0;
  return IcmpError{{header.type, header.code, mtu}, meaning->error, meaning->is_hard, std::move(*cause)};
}

}  // namespace vgrid
