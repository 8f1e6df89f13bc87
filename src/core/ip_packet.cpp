#include "core/ip_packet.h"

#include <netinet/ip.h>
#include <netinet/ip_icmp.h>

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

}  // namespace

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

}  // namespace vgrid
