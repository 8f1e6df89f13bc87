// How a datagram is cut up for a link, and how IPv6's fragments are put together again.
#pragma once

#include <map>
#include <vector>

#include "core/ip_packet.h"

namespace vgrid {

std::size_t fragment_count(const IpPacket& packet, Bytes mtu);
/// With the headers of each fragment.
Bytes size_in_fragments(const IpPacket& packet, Bytes mtu);
/// Just the packet, if it fits.
std::vector<IpPacket> fragments_of(const IpPacket& packet, Bytes mtu);

/// ns-3's IP does this for IPv4. Its IPv6 cannot run without neighbour discovery, whose packets are not
/// carried.
class Defragmenter {
 public:
  /// Returns the datagram once all of it has come.
  std::optional<IpPacket> add(const IpPacket& fragment, Instant now);

 private:
  struct Datagram {
    Instant began;
    std::map<std::size_t, std::string> parts;
    std::size_t size_so_far = 0;
    std::size_t size = SIZE_MAX;
  };
  std::map<std::tuple<IpAddress, IpAddress, std::uint16_t>, Datagram> datagrams_;
  Instant next_sweep_{};
};

}  // namespace vgrid
