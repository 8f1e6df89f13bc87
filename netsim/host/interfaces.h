// A host's lo and eth0, between its IP and the network model. Packets that cross them are shaped, counted and
// shown to sniffers.
#pragma once

#include "netsim/host/shaper.h"
#include "netsim/network.h"
#include "netsim/tcp/segment.h"

namespace vgrid {

class Interfaces {
 public:
  Interfaces(Network& network, NodeId id);

  const HostNetwork& settings() const { return settings_; }
  /// As in Transport.
  Instant configure(const HostNetwork& settings);
  Bytes mtu(Interface interface) const;
  /// Goes back to the state after a boot.
  void reset();

  bool shapes(Interface interface) const {
    return settings_.shaping[interface].bucket || settings_.shaping[interface].netem;
  }
  /// Calls `send` for each copy of one packet that the shaper lets out, at its time. Returns when its socket
  /// can count it as gone.
  Instant shape(Interface interface, Bytes size, const std::function<void()>& send);

  /// For what crosses an interface now. A datagram crosses in fragments of at most `mtu`.
  void note(Interface interface, bool is_outgoing, const IpPacket& packet, Bytes mtu);
  void note(Interface interface, bool is_outgoing, const Flow& flow, const tcp::Segment& segments);

  NetCounters counters;
  Transport::Sniffer sniffer;

 private:
  void count(Interface interface, bool is_outgoing, std::size_t packets, Bytes size);

  Network& network_;
  NodeId id_;
  HostNetwork settings_;
  PerInterface<std::unique_ptr<Shaper>> shapers_;
  /// What waits in a shaper is lost in a crash.
  std::uint64_t boots_ = 0;
};

}  // namespace vgrid
