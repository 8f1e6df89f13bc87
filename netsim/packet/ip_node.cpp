#include "netsim/packet/ip_node.h"

#include <netinet/ip_icmp.h>
#include <ns3/arp-l3-protocol.h>
#include <ns3/icmpv4-l4-protocol.h>
#include <ns3/ipv4-interface.h>
#include <ns3/ipv4-routing-protocol.h>
#include <ns3/traffic-control-layer.h>
#include <ns3/udp-l4-protocol.h>

#include "netsim/packet/packet_bytes.h"
#include "netsim/packet/tcp_stack.h"

namespace vgrid::packet {
namespace {

using ns3::Ipv4Header;
using ns3::Packet;
using ns3::Ptr;

/// Forwards by the grid's own routes. ns-3's routing protocols need seconds of set-up on a large grid.
class GridRouting : public ns3::Ipv4RoutingProtocol {
 public:
  explicit GridRouting(IpNode& node) : node_(node) {}

  Ptr<ns3::Ipv4Route> RouteOutput(Ptr<Packet>, const Ipv4Header& header, Ptr<ns3::NetDevice>,
                                  ns3::Socket::SocketErrno& error) override {
    const auto& route = node_.egress(from_ns3(header.GetDestination())).route;
    error = route ? ns3::Socket::ERROR_NOTERROR : ns3::Socket::ERROR_NOROUTETOHOST;
    return route;
  }

  bool RouteInput(Ptr<const Packet> packet, const Ipv4Header& header, Ptr<const ns3::NetDevice> device,
                  UnicastForwardCallback forward, MulticastForwardCallback, LocalDeliverCallback deliver,
                  ErrorCallback) override {
    const Ipv4 destination = from_ns3(header.GetDestination());
    if (node_.is_own(destination)) {
      deliver(packet, header, device->GetIfIndex());
      return true;
    }
    const auto& route = node_.egress(destination).route;
    if (route) forward(route, packet, header);
    return route != nullptr;
  }

  void NotifyInterfaceUp(std::uint32_t) override {}
  void NotifyInterfaceDown(std::uint32_t) override {}
  void NotifyAddAddress(std::uint32_t, ns3::Ipv4InterfaceAddress) override {}
  void NotifyRemoveAddress(std::uint32_t, ns3::Ipv4InterfaceAddress) override {}
  void SetIpv4(Ptr<ns3::Ipv4>) override {}
  void PrintRoutingTable(Ptr<ns3::OutputStreamWrapper>, ns3::Time::Unit) const override {}

 private:
  IpNode& node_;
};

/// The host's sockets own UDP's ports. ns-3 sends "port unreachable" for what they leave.
class Udp : public ns3::UdpL4Protocol {
 public:
  explicit Udp(IpNode& node) : node_(node) {}
  using UdpL4Protocol::Receive;
  RxStatus Receive(Ptr<Packet> packet, const Ipv4Header& header, Ptr<ns3::Ipv4Interface>) override {
    return node_.hand_up(*packet, header) ? RX_OK : RX_ENDPOINT_UNREACH;
  }

 private:
  IpNode& node_;
};

/// The host's sockets see every ICMP message. ns-3's own echo has no checksum, and one that is cut into
/// fragments could not get it later.
class Icmp : public ns3::Icmpv4L4Protocol {
 public:
  explicit Icmp(IpNode& node) : node_(node) {}
  using Icmpv4L4Protocol::Receive;
  RxStatus Receive(Ptr<Packet> packet, const Ipv4Header& header, Ptr<ns3::Ipv4Interface>) override {
    node_.hand_up(*packet, header);
    IpPacket echo{.source = from_ns3(header.GetDestination()),
                  .destination = from_ns3(header.GetSource()),
                  .protocol = IPPROTO_ICMP,
                  .payload = content_of(*packet)};
    if (echo.payload.size() < sizeof(icmphdr) || echo.payload[0] != ICMP_ECHO) return RX_OK;
    echo.payload[0] = ICMP_ECHOREPLY;
    set_icmp_checksum(echo.payload);
    node_.send(echo);
    return RX_OK;
  }

 private:
  IpNode& node_;
};

}  // namespace

IpNode::IpNode(Fabric& fabric, NodeId id)
    : fabric_(fabric),
      id_(id),
      address_(fabric.grid()[id].address),
      node_(ns3::CreateObject<ns3::Node>()),
      ip_(ns3::CreateObject<ns3::Ipv4L3Protocol>()),
      tcp_(ns3::CreateObject<TcpStack>(*this)) {
  node_->AggregateObject(ns3::CreateObject<ns3::TrafficControlLayer>());
  node_->AggregateObject(ns3::CreateObject<ns3::ArpL3Protocol>());
  node_->AggregateObject(ip_);
  node_->AggregateObject(ns3::CreateObject<Icmp>(*this));
  node_->AggregateObject(tcp_);
  ip_->Insert(ns3::CreateObject<Udp>(*this));
  ip_->SetRoutingProtocol(ns3::CreateObject<GridRouting>(*this));
}

IpNode::~IpNode() { drop_connections(); }

void IpNode::drop_connections() { tcp_->drop_all(); }

void IpNode::plug_in(const Ptr<Wire>& wire) {
  const auto device = wire->device_at(id_);
  device->Attach(wire);
  node_->AddDevice(device);
  const std::uint32_t port = ip_->AddInterface(device);
  ip_->SetUp(port);
  // The node would search all its ports' handlers for each packet, and a switch has thousands.
  device->SetReceiveCallback(ns3::MakeCallback(&IpNode::receive, this));
}

bool IpNode::receive(Ptr<ns3::NetDevice> device, Ptr<const Packet> packet, std::uint16_t protocol,
                     const ns3::Address& from) {
  // ns-3's IP layer costs more for each hop than the rest of the path, so plain forwarding goes round it.
  Ipv4Header header;
  packet->PeekHeader(header);
  if (is_diverted(from_ns3(header.GetDestination()))) {
    sink_(content_of(*packet));
    return true;
  }
  const Egress& next = egress(from_ns3(header.GetDestination()));
  if (!next.wire || header.GetTtl() <= 1 || packet->GetSize() > next.wire->mtu().count) {
    ip_->Receive(device, packet, protocol, from, from, ns3::NetDevice::PACKET_HOST);
    return true;
  }
  const Ptr<Packet> onward = ns3::ConstCast<Packet>(packet);
  onward->RemoveAtStart(header.GetSerializedSize());
  header.SetTtl(header.GetTtl() - 1);
  onward->AddHeader(header);
  return next.route->GetOutputDevice()->Send(onward, from, protocol);
}

bool IpNode::is_diverted(Ipv4 destination) const {
  if (!sink_ || fabric_.node_at(destination, id_) != id_) return false;
  return fabric_.grid()[id_].host || destination != address_;
}

void IpNode::inject(std::string_view bytes) {
  const Ptr<Packet> packet = packet_with(bytes);
  Ipv4Header header;
  packet->RemoveHeader(header);
  const auto& route = egress(from_ns3(header.GetDestination())).route;
  if (route) ip_->SendWithHeader(packet, header, route);
}

const IpNode::Egress& IpNode::egress(Ipv4 destination) {
  const std::uint64_t version = fabric_.links().route_version();
  if (std::exchange(route_version_, version) != version) egresses_.clear();
  if (const auto known = egresses_.find(destination.bits); known != egresses_.end()) return known->second;
  static const Egress none;
  const Wire* wire = fabric_.wire_towards(id_, destination);
  if (!wire && !is_own(destination)) return none;
  const auto route = ns3::Create<ns3::Ipv4Route>();
  route->SetDestination(to_ns3(destination));
  route->SetSource(to_ns3(wire ? address_ : destination));
  route->SetGateway(ns3::Ipv4Address::GetAny());
  route->SetOutputDevice(wire ? Ptr<ns3::NetDevice>(wire->device_at(id_)) : ip_->GetNetDevice(0));
  return egresses_[destination.bits] = {route, wire};
}

bool IpNode::hand_up(const Packet& payload, const Ipv4Header& header) {
  if (!user_) return false;
  return user_->deliver({from_ns3(header.GetSource()), from_ns3(header.GetDestination()),
                         header.GetProtocol(), header.GetTtl(), content_of(payload), header.GetTos()});
}

bool IpNode::in_use(const FourTuple& ends) const { return tcp_->has(ends); }

std::unique_ptr<Stream> IpNode::connect(const FourTuple& ends, const StreamOptions& options) {
  return tcp_->connect(ends, options);
}

void IpNode::send(const IpPacket& packet) {
  const auto& route = egress(packet.destination).route;
  if (!route) return;
  const Ptr<Packet> payload = packet_with(packet.payload);
  ns3::SocketIpTtlTag hops;
  hops.SetTtl(packet.time_to_live);
  payload->AddPacketTag(hops);
  if (packet.type_of_service != 0) {
    ns3::SocketIpTosTag service;
    service.SetTos(packet.type_of_service);
    payload->AddPacketTag(service);
  }
  ip_->Send(payload, to_ns3(packet.source), to_ns3(packet.destination), packet.protocol, route);
}

Duration IpNode::backlog(Ipv4 destination, Bytes allowance) {
  const Wire* wire = egress(destination).wire;
  if (!wire) return {};
  const Bytes queued = wire->queued_at(id_);
  allowance = std::min(allowance, Bytes{wire->spec().queue_size().count / 2});
  return queued > allowance ? wire->rate_from(id_).time_for({queued.count - allowance.count}) : Duration();
}

}  // namespace vgrid::packet
