// One host, switch or router of the packet model. It passes trains from link to link, and to its own TCP.
#pragma once

#include "netsim/host/fragments.h"
#include "netsim/host/node_transport.h"
#include "netsim/packet/fabric.h"
#include "netsim/packet/ipv4_layer.h"

namespace vgrid::packet {

class IpNode : public NodeTransport, public RawPort {
 public:
  IpNode(Fabric& fabric, NodeId id) : NodeTransport(fabric, id), fabric_(fabric) {}

  void arrive(const Train::Ptr& train, Hop crossed);

  void divert(std::function<void(std::string)> sink) override { sink_ = std::move(sink); }
  bool leads_to(IpAddress address) const override;
  void inject(std::string_view packet) override;

 private:
  tcp::Connection::Output carrier_for(const FourTuple& ends) override;
  Instant carry(const IpPacket& packet, Hop hop, Bytes mtu) override {
    return put_on(hop, packet, mtu, true);
  }
  /// What the node has made itself `is_own`.
  Instant put_on(Hop hop, const IpPacket& packet, Bytes mtu, bool is_own);
  void route_burst(const Train::Ptr& train);
  void forward_burst(const Train::Ptr& train, Hop hop);
  void deliver(const Train::Ptr& train);
  void route_packet(IpPacket packet);
  /// For one that ends at this node, or at a site's edge.
  void reassemble(const IpPacket& fragment);
  void take_whole(const IpPacket& packet);
  bool is_diverted(IpAddress destination) const;
  Ipv4Layer& ipv4();

  Fabric& fabric_;
  std::function<void(std::string)> sink_;
  /// Made when it is first needed.
  std::unique_ptr<Ipv4Layer> ipv4_;
  Defragmenter ipv6_fragments_;
};

}  // namespace vgrid::packet
