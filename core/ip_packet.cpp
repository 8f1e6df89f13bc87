#include "core/ip_packet.h"

#include <netinet/ip.h>
#include <netinet/ip_icmp.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>

#include <array>

#include "core/bytes.h"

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

/// Of `prefix` and the `size` bytes from `start`. The field is `offset` bytes into those.
void set_checksum(std::string& bytes, std::size_t start, std::size_t size, std::size_t offset,
                  const std::string& prefix = "") {
  if (offset + 2 > size) return;
  bytes[start + offset] = bytes[start + offset + 1] = '\0';
  bytes_of(checksum(prefix + bytes.substr(start, size))).copy(&bytes[start + offset], 2);
}

}  // namespace

void set_icmp_checksum(std::string& message) {
  set_checksum(message, 0, message.size(), offsetof(icmphdr, checksum));
}

void set_checksums(std::string& packet) {
  const auto ip = header_at<iphdr>(packet, 0);
  const std::size_t start = 4 * ip.ihl;
  const std::size_t size = packet.size() - start;
  set_checksum(packet, 0, start, offsetof(iphdr, check));
  if (ntohs(ip.frag_off) & (IP_MF | IP_OFFMASK)) return;
  const std::array pseudo{ip.saddr, ip.daddr, htonl(ip.protocol << 16 | size)};
  const std::string prefix(bytes_of(pseudo));
  if (ip.protocol == IPPROTO_ICMP) set_checksum(packet, start, size, offsetof(icmphdr, checksum));
  if (ip.protocol == IPPROTO_TCP) set_checksum(packet, start, size, offsetof(tcphdr, check), prefix);
  if (ip.protocol == IPPROTO_UDP) set_checksum(packet, start, size, offsetof(udphdr, check), prefix);
}

std::string with_ip_header(const IpPacket& packet) {
  iphdr header{};
  header.version = 4;
  header.ihl = sizeof header / 4;
  header.tot_len = htons(sizeof header + packet.payload.size());
  header.ttl = packet.time_to_live;
  header.tos = packet.type_of_service;
  header.protocol = packet.protocol;
  header.saddr = htonl(packet.source.bits);
  header.daddr = htonl(packet.destination.bits);
  header.check = checksum(bytes_of(header));
  return std::string(bytes_of(header)) + packet.payload;
}

}  // namespace vgrid
