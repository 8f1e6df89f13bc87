// UDP's header, and what an ICMP error means to a socket.
#pragma once

#include <optional>

#include "core/bytes.h"
#include "core/transport.h"

namespace vgrid {

/// A datagram from `ends.local` to `ends.remote`.
IpPacket udp_packet(const FourTuple& ends, std::string_view data);
/// As its receiver sees them.
FourTuple receivers_ends(const IpPacket& packet);

/// An error for a datagram that this host sent.
struct IcmpFault {
  IcmpReason reason;
  int error;
  /// Unset if the host itself has found the datagram too large.
  std::optional<IpAddress> reporter;
};

}  // namespace vgrid
