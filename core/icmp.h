// ICMP and ICMPv6: echoes, and the errors that tell a sender why its packet went no further.
#pragma once

#include "core/ip_packet.h"

namespace vgrid {

std::uint8_t icmp_protocol(bool is_v4);
bool is_echo_request(const IpPacket& packet);
bool is_echo_reply(const IpPacket& packet);
IpPacket echo_reply(const IpPacket& request, IpAddress from);

/// An error's header. The numbers differ between the two versions.
struct IcmpReason {
  enum Kind { no_route, host_unreachable, port_unreachable, prohibited, too_big, time_exceeded };
  static IcmpReason of(Kind kind, bool is_v4, Bytes mtu = {});
  static IcmpReason unreachable(std::uint8_t code, bool is_v4);

  std::uint8_t type = 0;
  std::uint8_t code = 0;
  /// Of the link that the packet was too big for.
  std::uint32_t mtu = 0;
};

/// Nothing where no error may be sent: for another error, or a fragment other than the first.
std::optional<IpPacket> icmp_error(const IpPacket& cause, IcmpReason reason, IpAddress from);

struct IcmpError {
  IcmpReason reason;
  /// The errno that Linux makes of it.
  int error;
  /// Whether a connected datagram socket gets it even without IP_RECVERR.
  bool is_hard;
  /// The start of the packet that caused it, as if that were no fragment.
  IpPacket cause;
};

/// Nothing for any other packet.
std::optional<IcmpError> parse_icmp_error(const IpPacket& packet);

}  // namespace vgrid
