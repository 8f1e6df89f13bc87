// UDP and ICMP headers.
#pragma once

#include <optional>

#include "core/bytes.h"
#include "core/transport.h"

namespace vgrid {

/// A datagram from `ends.local` to `ends.remote`.
IpPacket udp_packet(const FourTuple& ends, std::string_view data);
/// As its receiver sees them.
FourTuple udp_ends(const IpPacket& packet);

/// What an ICMP error says of a datagram that this host sent.
struct IcmpFault {
  std::uint8_t type;
  std::uint8_t code;
  int error;
  Ipv4 reporter;
  std::uint8_t time_to_live;
  int protocol;
  FourTuple ends;
  /// What came back of the data that the program sent.
  std::string data;
  /// Set if the host itself has found the datagram too large.
  std::optional<std::uint32_t> mtu;
};
std::optional<IcmpFault> parse_icmp_error(const IpPacket& packet);

}  // namespace vgrid
