// An IP packet of any protocol but TCP.
#pragma once

#include <string>

#include "core/address.h"

namespace vgrid {

struct IpPacket {
  Ipv4 source;
  Ipv4 destination;
  std::uint8_t protocol = 0;
  std::uint8_t time_to_live = 64;
  /// Starts with the protocol's header.
  std::string payload;
  std::uint8_t type_of_service = 0;
};

/// The packet as it is on the wire, and as a raw socket gets it.
std::string with_ip_header(const IpPacket& packet);
void set_icmp_checksum(std::string& message);
/// Of a whole packet's header and, unless it is a fragment, of its TCP, UDP or ICMP. ns-3 leaves them out.
void set_checksums(std::string& packet);

}  // namespace vgrid
