#include "netsim/packet/ipv4_layer.h"

#include <netinet/if_ether.h>
#include <ns3/arp-l3-protocol.h>
#include <ns3/icmpv4-l4-protocol.h>
#include <ns3/ipv4-interface.h>
#include <ns3/ipv4-route.h>
#include <ns3/ipv4-routing-protocol.h>
#include <ns3/node.h>
#include <ns3/point-to-point-net-device.h>
#include <ns3/traffic-control-layer.h>

#include "netsim/packet/packet_bytes.h"

namespace vgrid::packet {
namespace {

using ns3::Ipv4Header;
using ns3::Packet;
using ns3::Ptr;

/// The type of a method's parameter. Those of `RouteInput` differ between versions of ns-3.
template <std::size_t place, class Class, class... Parameters>
std::tuple_element_t<place, std::tuple<Parameters...>> parameter_of(bool (Class::*)(Parameters...));
template <std::size_t place>
using RouteInputs = decltype(parameter_of<place>(&ns3::Ipv4RoutingProtocol::RouteInput));

/// The grid's own routes have decided already, so all that arrives is for this node.
class LocalDelivery : public ns3::Ipv4RoutingProtocol {
 public:
  Ptr<ns3::Ipv4Route> RouteOutput(Ptr<Packet>, const Ipv4Header&, Ptr<ns3::NetDevice>,
                                  ns3::Socket::SocketErrno& error) override {
    error = ns3::Socket::ERROR_NOROUTETOHOST;
    return nullptr;
  }

  bool RouteInput(Ptr<const Packet> packet, const Ipv4Header& header, Ptr<const ns3::NetDevice> device,
                  RouteInputs<3>, RouteInputs<4>, RouteInputs<5> deliver, RouteInputs<6>) override {
    deliver(packet, header, device->GetIfIndex());
    return true;
  }

  void NotifyInterfaceUp(std::uint32_t) override {}
  void NotifyInterfaceDown(std::uint32_t) override {}
  void NotifyAddAddress(std::uint32_t, ns3::Ipv4InterfaceAddress) override {}
  void NotifyRemoveAddress(std::uint32_t, ns3::Ipv4InterfaceAddress) override {}
  void SetIpv4(Ptr<ns3::Ipv4>) override {}
  void PrintRoutingTable(Ptr<ns3::OutputStreamWrapper>, ns3::Time::Unit) const override {}
};

/// Hands on what ns-3's IP sends. The queue and the link's time are those of an Egress.
class Device : public ns3::PointToPointNetDevice {
 public:
  explicit Device(const Ipv4Layer::Sink& sink) : sink_(sink) {}
  bool Send(Ptr<Packet> packet, const ns3::Address&, std::uint16_t) override {
    sink_(parse_ip(content_of(*packet)).value());
    return true;
  }

 private:
  const Ipv4Layer::Sink& sink_;
};

/// ns-3's IP needs one. The node's ICMP is vgrid's own, so this takes nothing.
class SilentIcmp : public ns3::Icmpv4L4Protocol {
 public:
  using Icmpv4L4Protocol::Receive;
  RxStatus Receive(Ptr<Packet>, const Ipv4Header&, Ptr<ns3::Ipv4Interface>) override { return RX_OK; }
};

void hand_up(const Ipv4Layer::Sink* sink, const Ipv4Header& header, Ptr<const Packet> payload,
             std::uint32_t) {
  (*sink)({{.source = Ipv4{header.GetSource().Get()},
            .destination = Ipv4{header.GetDestination().Get()},
            .protocol = header.GetProtocol(),
            .time_to_live = header.GetTtl(),
            .type_of_service = header.GetTos(),
            .identification = header.GetIdentification()},
           content_of(*payload)});
}

}  // namespace

Ipv4Layer::Ipv4Layer(Sink reassembled)
    : reassembled_(std::move(reassembled)),
      ip_(ns3::CreateObject<ns3::Ipv4L3Protocol>()),
      device_(ns3::CreateObject<Device>(std::cref(sink_))) {
  const auto node = ns3::CreateObject<ns3::Node>();
  node->AggregateObject(ns3::CreateObject<ns3::TrafficControlLayer>());
  node->AggregateObject(ns3::CreateObject<ns3::ArpL3Protocol>());
  node->AggregateObject(ip_);
  node->AggregateObject(ns3::CreateObject<SilentIcmp>());
  ip_->SetRoutingProtocol(ns3::CreateObject<LocalDelivery>());
  ip_->TraceConnectWithoutContext("LocalDeliver",
                                  ns3::MakeBoundCallback(hand_up, &std::as_const(reassembled_)));
  node->AddDevice(device_);
  ip_->SetUp(ip_->AddInterface(device_));
}

void Ipv4Layer::send(IpPacket packet, Bytes mtu, Sink sink) {
  // A real kernel at the other end checks it, and it cannot be made from the fragments.
  set_checksum(packet);
  const Ptr<Packet> payload = packet_with(with_ip_header(packet));
  Ipv4Header header;
  payload->RemoveHeader(header);
  const auto route = ns3::Create<ns3::Ipv4Route>();
  route->SetGateway(ns3::Ipv4Address::GetAny());
  route->SetOutputDevice(device_);
  device_->SetMtu(mtu.count);
  sink_ = std::move(sink);
  ip_->SendWithHeader(payload, header, route);
}

void Ipv4Layer::receive(const IpPacket& fragment) {
  ip_->Receive(device_, packet_with(with_ip_header(fragment)), ETHERTYPE_IP, {}, {},
               ns3::NetDevice::PACKET_HOST);
}

}  // namespace vgrid::packet
