// What a host's network has carried since its boot, as /proc/net shows it.
#pragma once

#include "core/host_network.h"

namespace vgrid {

struct InterfaceCounters {
  struct Way {
    std::uint64_t packets = 0;
    /// With Ethernet's header.
    std::uint64_t bytes = 0;
  };
  Way received;
  Way sent;
  /// By its queueing discipline.
  std::uint64_t dropped = 0;
};

struct ProtocolCounters {
  std::uint64_t packets_in = 0;
  std::uint64_t packets_out = 0;
};

struct NetCounters {
  PerInterface<InterfaceCounters> interfaces;
  ProtocolCounters tcp;
  ProtocolCounters udp;
  ProtocolCounters icmp;
  std::uint64_t udp_without_port = 0;
  std::uint64_t active_opens = 0;
  std::uint64_t passive_opens = 0;
  std::uint64_t retransmissions = 0;
  std::uint64_t resets_out = 0;
};

}  // namespace vgrid
