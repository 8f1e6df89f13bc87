// One host, switch or router as an ns-3 node with an IP stack. On a host it is the Transport.
#pragma once

#include <ns3/node.h>

#include <unordered_map>

#include "netsim/packet/fabric.h"

namespace vgrid::packet {

class TcpStack;

inline ns3::Ipv4Address to_ns3(Ipv4 address) { return ns3::Ipv4Address(address.bits); }
inline Ipv4 from_ns3(ns3::Ipv4Address address) { return {address.Get()}; }

class IpNode : public Transport, public RawPort {
 public:
  /// The first hop towards a destination.
  struct Egress {
    ns3::Ptr<ns3::Ipv4Route> route;
    const Wire* wire = nullptr;  ///< Null for loopback, and where there is no route.
  };

  IpNode(Fabric& fabric, NodeId id);
  IpNode(const IpNode&) = delete;
  ~IpNode() override;

  NodeId id() const { return id_; }
  EventQueue& events() { return fabric_.events(); }
  TransportUser* user() const { return user_; }

  void plug_in(const ns3::Ptr<Wire>& wire);
  bool is_own(Ipv4 address) const { return address == address_ || address.is_loopback(); }
  /// Its route is null if there is none.
  const Egress& egress(Ipv4 destination);
  /// Returns whether a socket took the packet.
  bool hand_up(const ns3::Packet& payload, const ns3::Ipv4Header& header);

  void drop_connections();

  void attach(TransportUser* user) override { user_ = user; }
  bool reaches(Ipv4 destination) override { return fabric_.node_at(destination, id_).has_value(); }
  Bytes path_mtu(Ipv4 destination) override { return fabric_.path_mtu(id_, destination); }
  bool in_use(const FourTuple& ends) const override;
  std::unique_ptr<Stream> connect(const FourTuple& ends, const StreamOptions& options) override;
  void send(const IpPacket& packet) override;
  Duration backlog(Ipv4 destination, Bytes allowance) override;

  void divert(std::function<void(std::string)> sink) override { sink_ = std::move(sink); }
  bool leads_to(Ipv4 address) const override {
    return fabric_.node_at(address, id_) && !is_diverted(address);
  }
  void inject(std::string_view packet) override;

 private:
  bool receive(ns3::Ptr<ns3::NetDevice> device, ns3::Ptr<const ns3::Packet> packet, std::uint16_t protocol,
               const ns3::Address& from);
  bool is_diverted(Ipv4 destination) const;

  Fabric& fabric_;
  NodeId id_;
  Ipv4 address_;
  TransportUser* user_ = nullptr;
  std::function<void(std::string)> sink_;
  ns3::Ptr<ns3::Node> node_;
  ns3::Ptr<ns3::Ipv4L3Protocol> ip_;
  ns3::Ptr<TcpStack> tcp_;
  std::unordered_map<std::uint32_t, Egress> egresses_;
  std::uint64_t route_version_ = 0;
};

}  // namespace vgrid::packet
