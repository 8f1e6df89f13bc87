#include "interpose/net/packets.h"

#include <netinet/in.h>
#include <netinet/udp.h>

namespace vgrid {

IpPacket udp_packet(const FourTuple& ends, std::string_view data) {
  udphdr header{};
  header.source = htons(ends.local.port);
  header.dest = htons(ends.remote.port);
  header.len = htons(sizeof header + data.size());
  return {{ends.local.address, ends.remote.address, IPPROTO_UDP}, std::string(bytes_of(header)).append(data)};
}

FourTuple receivers_ends(const IpPacket& packet) {
  const Flow flow = packet.flow();
  return {flow.destination, flow.source};
}

}  // namespace vgrid
