// A node's ns-3 node, with ns-3's IPv4 on it. That cuts datagrams into fragments, and puts them together
// again.
#pragma once

#include <ns3/ipv4-l3-protocol.h>
#include <ns3/net-device.h>

#include <functional>

#include "core/ip_packet.h"

namespace vgrid::packet {

class Ipv4Layer {
 public:
  using Sink = std::function<void(IpPacket packet)>;

  /// `reassembled` gets each datagram whose last fragment has been received.
  explicit Ipv4Layer(Sink reassembled);
  Ipv4Layer(const Ipv4Layer&) = delete;

  /// Gives `sink` each fragment.
  void send(IpPacket packet, Bytes mtu, Sink sink);
  void receive(const IpPacket& fragment);

 private:
  Sink reassembled_;
  Sink sink_;
  ns3::Ptr<ns3::Ipv4L3Protocol> ip_;
  ns3::Ptr<ns3::NetDevice> device_;
};

}  // namespace vgrid::packet
