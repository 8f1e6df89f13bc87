// The rules by which a host accepts or drops its own packets, as its root has set them with iptables or nft.
#pragma once

#include "core/host_network.h"
#include "core/icmp.h"

namespace vgrid {

/// What connection tracking makes of a packet, with the bits of Linux's `ct state`.
enum class TrackedState : std::uint32_t { invalid = 1, established = 2, related = 4, fresh = 8 };

/// One packet, or a run of TCP's segments for which the header of the first stands.
struct PacketRun {
  const IpPacket& first;
  std::size_t count = 1;
  /// Of all, with their IP headers.
  Bytes size = first.size();
};

class PacketFilter {
 public:
  enum class Direction { in, out };
  struct Verdict {
    enum class Action { accept, drop, reject, reset } action = Action::accept;
    /// For `reject`.
    IcmpReason reason;
  };

  virtual ~PacketFilter() = default;
  /// As on Linux, connections are tracked only while some rule asks for their state.
  virtual bool needs_state() const = 0;
  virtual Verdict judge(const PacketRun& packets, Direction direction, Interface interface,
                        TrackedState state) = 0;
};

}  // namespace vgrid
