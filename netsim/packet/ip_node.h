// One host, switch or router as an ns-3 node. ns-3's IP fragments and reassembles its packets, and reports
// those that run out of hops.
#pragma once

#include <ns3/node.h>

#include <unordered_map>

#include "netsim/host/node_transport.h"
#include "netsim/packet/fabric.h"

namespace vgrid::packet {

class IpNode : public NodeTransport, public RawPort {
 public:
  /// The first hop towards a destination. Both are null if there is none.
  struct NextHop {
    ns3::Ptr<ns3::Ipv4Route> route;
    const Wire* wire = nullptr;
  };

  IpNode(Fabric& fabric, NodeId id);

  using NodeTransport::is_own;
  void plug_in(const Wire& wire);
  const NextHop& next_hop(Ipv4 destination);
  /// Takes a whole packet from ns-3's IP.
  void hand_up(const ns3::Packet& payload, const ns3::Ipv4Header& header);

  void divert(std::function<void(std::string)> sink) override { sink_ = std::move(sink); }
  bool leads_to(Ipv4 address) const override {
    return fabric_.node_at(address, id()) && !is_diverted(address);
  }
  void inject(std::string_view packet) override;

 private:
  tcp::Connection::Output carrier_for(const FourTuple& ends) override;
  Instant carry(const IpPacket& packet) override;
  void arrive(const ns3::Ptr<Device>& device, const Train::Ptr& train);
  void deliver(const Train::Ptr& train);
  bool is_diverted(Ipv4 destination) const;

  Fabric& fabric_;
  std::function<void(std::string)> sink_;
  ns3::Ptr<ns3::Node> node_;
  ns3::Ptr<ns3::Ipv4L3Protocol> ip_;
  std::unordered_map<std::uint32_t, NextHop> next_hops_;
  std::uint64_t route_version_ = 0;
  /// Set while ns-3's IP sends one of the node's own packets: when its last fragment will have left.
  std::optional<Instant> own_departure_;
};

}  // namespace vgrid::packet
