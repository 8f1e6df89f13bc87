#include "core/ip_packet.h"

#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/ip_icmp.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>

#include <array>

#include "core/bytes.h"
#include "core/icmp.h"

namespace vgrid {
namespace {

constexpr std::size_t kEchoIdentifier = offsetof(icmphdr, un.echo.id);

/// The Internet checksum, in network byte order.
std::uint16_t checksum(std::string_view bytes) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i)
    sum += static_cast<unsigned char>(bytes[i]) << (i % 2 == 0 ? 8 : 0);
  while (sum >> 16) sum = (sum & 0xffff) + (sum >> 16);
  return htons(~sum);
}

void put_port(std::string& bytes, std::size_t offset, std::uint16_t port) {
  bytes.replace(offset, sizeof port, bytes_of(htons(port)));
}

std::uint16_t port_at(std::string_view bytes, std::size_t offset) {
  return ntohs(header_at<std::uint16_t>(bytes, offset));
}

bool has_ports(const IpPacket& packet) {
  return (packet.protocol == IPPROTO_TCP || packet.protocol == IPPROTO_UDP) && !packet.is_fragment() &&
         packet.payload.size() >= 4;
}

std::string ipv4_header(const IpPacket& packet) {
  iphdr header{};
  header.version = 4;
  header.ihl = sizeof header / 4;
  header.tos = packet.type_of_service;
  header.tot_len = htons(packet.size().count);
  header.id = htons(packet.identification);
  header.frag_off = htons((packet.dont_fragment ? IP_DF : 0) | (packet.more_fragments ? IP_MF : 0) |
                          packet.fragment_offset / 8);
  header.ttl = packet.time_to_live;
  header.protocol = packet.protocol;
  header.saddr = htonl(packet.source.v4().bits);
  header.daddr = htonl(packet.destination.v4().bits);
  header.check = checksum(bytes_of(header));
  return std::string(bytes_of(header));
}

std::string ipv6_header(const IpPacket& packet) {
  ip6_hdr header{};
  header.ip6_flow = htonl(6U << 28 | packet.type_of_service << 20);
  header.ip6_plen = htons(packet.size().count - sizeof header);
  header.ip6_nxt = packet.is_fragment() ? std::uint8_t{IPPROTO_FRAGMENT} : packet.protocol;
  header.ip6_hlim = packet.time_to_live;
  header.ip6_src = header_at<in6_addr>(packet.source.mapped_bytes(), 0);
  header.ip6_dst = header_at<in6_addr>(packet.destination.mapped_bytes(), 0);
  std::string bytes(bytes_of(header));
  if (packet.is_fragment()) {
    bytes += bytes_of(ip6_frag{packet.protocol, 0, htons(packet.fragment_offset | packet.more_fragments),
                               htonl(packet.identification)});
  }
  return bytes;
}

std::optional<IpPacket> parse_ipv4(std::string_view bytes) {
  const auto header = header_at<iphdr>(bytes, 0);
  const std::size_t start = 4 * std::size_t{header.ihl};
  if (start < sizeof header || start > bytes.size()) return std::nullopt;
  const std::uint16_t fragment = ntohs(header.frag_off);
  return IpPacket{{Ipv4{ntohl(header.saddr)}, Ipv4{ntohl(header.daddr)}, header.protocol, header.ttl,
                   header.tos, (fragment & IP_DF) != 0, (fragment & IP_MF) != 0,
                   static_cast<std::uint16_t>(8 * (fragment & IP_OFFMASK)), ntohs(header.id)},
                  std::string(bytes.substr(start))};
}

std::optional<IpPacket> parse_ipv6(std::string_view bytes) {
  const auto header = header_at<ip6_hdr>(bytes, 0);
  IpHeader ip{IpAddress::of_bytes(bytes_of(header.ip6_src)), IpAddress::of_bytes(bytes_of(header.ip6_dst)),
              header.ip6_nxt, header.ip6_hlim, static_cast<std::uint8_t>(ntohl(header.ip6_flow) >> 20)};
  bytes.remove_prefix(sizeof header);
  if (ip.protocol == IPPROTO_FRAGMENT && bytes.size() >= sizeof(ip6_frag)) {
    const auto fragment = header_at<ip6_frag>(bytes, 0);
    ip.protocol = fragment.ip6f_nxt;
    ip.more_fragments = (fragment.ip6f_offlg & IP6F_MORE_FRAG) != 0;
    ip.fragment_offset = ntohs(fragment.ip6f_offlg & IP6F_OFF_MASK);
    ip.identification = ntohl(fragment.ip6f_ident);
    bytes.remove_prefix(sizeof fragment);
  }
  return IpPacket{ip, std::string(bytes)};
}

}  // namespace

bool IpHeader::is_icmp() const { return protocol == icmp_protocol(is_v4()); }

Flow IpPacket::flow() const {
  Flow flow{protocol, {source}, {destination}};
  if (has_ports(*this)) {
    flow.source.port = port_at(payload, 0);
    flow.destination.port = port_at(payload, 2);
  } else if (is_echo_request(*this) || is_echo_reply(*this)) {
    flow.source.port = flow.destination.port = port_at(payload, kEchoIdentifier);
  }
  return flow;
}

void IpPacket::readdress(const Flow& flow) {
  source = flow.source.address;
  destination = flow.destination.address;
  if (has_ports(*this)) {
    put_port(payload, 0, flow.source.port);
    put_port(payload, 2, flow.destination.port);
  } else if (is_echo_request(*this) || is_echo_reply(*this)) {
    put_port(payload, kEchoIdentifier, flow.source.port);
  }
}

std::string with_ip_header(const IpPacket& packet) {
  return (packet.is_v4() ? ipv4_header(packet) : ipv6_header(packet)) + packet.payload;
}

std::optional<IpPacket> parse_ip(std::string_view bytes) {
  const int version = bytes.empty() ? 0 : static_cast<unsigned char>(bytes[0]) >> 4;
  if (version == 4 && bytes.size() >= sizeof(iphdr)) return parse_ipv4(bytes);
  if (version == 6 && bytes.size() >= sizeof(ip6_hdr)) return parse_ipv6(bytes);
  return std::nullopt;
}

void set_checksum(IpPacket& packet) {
  std::size_t field = SIZE_MAX - 2;
  if (packet.protocol == IPPROTO_TCP) field = offsetof(tcphdr, check);
  if (packet.protocol == IPPROTO_UDP) field = offsetof(udphdr, check);
  if (packet.is_icmp()) field = offsetof(icmphdr, checksum);
  if (packet.is_fragment() || field + 2 > packet.payload.size()) return;
  // The sum does not depend on the order of the pseudo-header's words, so one layout serves both versions.
  std::string pseudo = packet.source.bytes() + packet.destination.bytes();
  pseudo += bytes_of(htonl(packet.protocol << 16 | packet.payload.size()));
  if (packet.protocol == IPPROTO_ICMP) pseudo.clear();
  put_port(packet.payload, field, 0);
  packet.payload.replace(field, 2, bytes_of(checksum(pseudo + packet.payload)));
}

void set_checksums(std::string& packet) {
  IpPacket parsed = parse_ip(packet).value();
  set_checksum(parsed);
  packet = with_ip_header(parsed);
}

}  // namespace vgrid
