#include "interpose/net/packets.h"

#include <netinet/ip.h>
#include <netinet/ip_icmp.h>
#include <netinet/udp.h>

#include <cerrno>

#include "core/bytes.h"

namespace vgrid {

IpPacket udp_packet(const FourTuple& ends, std::string_view data) {
  udphdr header{};
  header.source = htons(ends.local.port);
  header.dest = htons(ends.remote.port);
  header.len = htons(sizeof header + data.size());
  return {.source = ends.local.address,
          .destination = ends.remote.address,
          .protocol = IPPROTO_UDP,
          .payload = std::string(bytes_of(header)).append(data)};
}

FourTuple udp_ends(const IpPacket& packet) {
  const auto header = header_at<udphdr>(packet.payload, 0);
  return {{packet.destination, ntohs(header.dest)}, {packet.source, ntohs(header.source)}};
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
