#include "interpose/sockets/packets.h"

#include <netinet/ip.h>
#include <netinet/ip_icmp.h>
#include <netinet/udp.h>

#include <cerrno>

#include "interpose/gate/guest_memory.h"

namespace vgrid {
namespace {

/// The Internet checksum, in network byte order.
std::uint16_t checksum(std::string_view bytes) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i)
    sum += static_cast<unsigned char>(bytes[i]) << (i % 2 == 0 ? 8 : 0);
  while (sum >> 16) sum = (sum & 0xffff) + (sum >> 16);
  return htons(~sum);
}

}  // namespace

IpPacket udp_packet(const Ends& ends, std::string_view data) {
  udphdr header{};
  header.source = htons(ends.local.port);
  header.dest = htons(ends.remote.port);
  header.len = htons(sizeof header + data.size());
  return {.source = ends.local.address,
          .destination = ends.remote.address,
          .protocol = IPPROTO_UDP,
          .payload = std::string(bytes_of(header)).append(data)};
}

Ends udp_ends(const IpPacket& packet) {
  const auto header = header_at<udphdr>(packet.payload, 0);
  return {{packet.destination, ntohs(header.dest)}, {packet.source, ntohs(header.source)}};
}

void set_icmp_checksum(std::string& message) {
  constexpr std::size_t kAt = offsetof(icmphdr, checksum);
  message[kAt] = message[kAt + 1] = '\0';
  bytes_of(checksum(message)).copy(&message[kAt], 2);
}

std::string with_ip_header(const IpPacket& packet) {
  iphdr header{};
  header.version = 4;
  header.ihl = sizeof header / 4;
  header.tot_len = htons(sizeof header + packet.payload.size());
  header.ttl = packet.time_to_live;
  header.protocol = packet.protocol;
  header.saddr = htonl(packet.source.bits);
  header.daddr = htonl(packet.destination.bits);
  header.check = checksum(bytes_of(header));
  return std::string(bytes_of(header)) + packet.payload;
}

std::optional<IcmpFault> parse_icmp_error(const IpPacket& packet) {
  // The error quotes the IP header and the first 8 bytes of what caused it.
  constexpr std::size_t kQuoted = sizeof(icmphdr) + sizeof(iphdr);
  const auto header = header_at<icmphdr>(packet.payload, 0);
  if ((header.type != ICMP_DEST_UNREACH && header.type != ICMP_TIME_EXCEEDED) ||
      packet.payload.size() < kQuoted + 8) {
    return std::nullopt;
  }
  const auto original = header_at<iphdr>(packet.payload, sizeof header);
  const bool refused = header.type == ICMP_DEST_UNREACH && header.code == ICMP_PORT_UNREACH;
  IcmpFault fault{header.type,
                  header.code,
                  refused ? ECONNREFUSED : EHOSTUNREACH,
                  packet.source,
                  packet.time_to_live,
                  original.protocol,
                  {{{ntohl(original.saddr)}}, {{ntohl(original.daddr)}}}};
  if (original.protocol == IPPROTO_UDP) {
    const auto ports = header_at<udphdr>(packet.payload, kQuoted);
    fault.ends.local.port = ntohs(ports.source);
    fault.ends.remote.port = ntohs(ports.dest);
  } else if (original.protocol == IPPROTO_ICMP) {
    fault.ends.local.port = ntohs(header_at<icmphdr>(packet.payload, kQuoted).un.echo.id);
    fault.data = packet.payload.substr(kQuoted);
  } else {
    return std::nullopt;
  }
  return fault;
}

}  // namespace vgrid
