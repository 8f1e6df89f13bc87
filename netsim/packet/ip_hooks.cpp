#include "netsim/packet/ip_hooks.h"

#include <netinet/in.h>
#include <ns3/arp-l3-protocol.h>
#include <ns3/icmpv4-l4-protocol.h>
#include <ns3/ipv4-interface.h>
#include <ns3/ipv4-routing-protocol.h>
#include <ns3/ipv6-interface.h>
#include <ns3/ipv6-route.h>
#include <ns3/traffic-control-layer.h>

#include "netsim/packet/ip_node.h"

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

/// Forwards by the grid's own routes. ns-3's routing protocols need seconds of set-up on a large grid.
class GridRouting : public ns3::Ipv4RoutingProtocol {
 public:
  explicit GridRouting(IpNode& node) : node_(node) {}

  Ptr<ns3::Ipv4Route> RouteOutput(Ptr<Packet>, const Ipv4Header& header, Ptr<ns3::NetDevice>,
                                  ns3::Socket::SocketErrno& error) override {
    const auto& route = node_.next_hop(from_ns3(header.GetDestination())).route;
    error = route ? ns3::Socket::ERROR_NOTERROR : ns3::Socket::ERROR_NOROUTETOHOST;
    return route;
  }

  bool RouteInput(Ptr<const Packet> packet, const Ipv4Header& header, Ptr<const ns3::NetDevice> device,
                  RouteInputs<3> forward, RouteInputs<4>, RouteInputs<5> deliver, RouteInputs<6>) override {
    const Ipv4 destination = from_ns3(header.GetDestination());
    if (node_.is_own(destination)) {
      deliver(packet, header, device->GetIfIndex());
      return true;
    }
    const auto& route = node_.next_hop(destination).route;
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

/// Takes the packets of TCP or UDP. The node sends its own straight through IP.
class UpperProtocol : public ns3::IpL4Protocol {
 public:
  UpperProtocol(IpNode& node, int number) : node_(node), number_(number) {}

  int GetProtocolNumber() const override { return number_; }
  RxStatus Receive(Ptr<Packet> packet, const Ipv4Header& header, Ptr<ns3::Ipv4Interface>) override {
    node_.hand_up(*packet, header);
    return RX_OK;
  }
  RxStatus Receive(Ptr<Packet>, const ns3::Ipv6Header&, Ptr<ns3::Ipv6Interface>) override {
    return RX_ENDPOINT_UNREACH;
  }
  void SetDownTarget(DownTargetCallback) override {}
  void SetDownTarget6(DownTargetCallback6) override {}
  DownTargetCallback GetDownTarget() const override { return {}; }
  DownTargetCallback6 GetDownTarget6() const override { return {}; }

 private:
  IpNode& node_;
  int number_;
};

/// ns-3's IP sends its errors through this.
class Icmp : public ns3::Icmpv4L4Protocol {
 public:
  explicit Icmp(IpNode& node) : node_(node) {}
  using Icmpv4L4Protocol::Receive;
  RxStatus Receive(Ptr<Packet> packet, const Ipv4Header& header, Ptr<ns3::Ipv4Interface>) override {
    node_.hand_up(*packet, header);
    return RX_OK;
  }

 private:
  IpNode& node_;
};

}  // namespace

Ptr<ns3::Ipv4L3Protocol> install_ip(ns3::Node& node, IpNode& owner) {
  const auto ip = ns3::CreateObject<ns3::Ipv4L3Protocol>();
  node.AggregateObject(ns3::CreateObject<ns3::TrafficControlLayer>());
  node.AggregateObject(ns3::CreateObject<ns3::ArpL3Protocol>());
  node.AggregateObject(ip);
  node.AggregateObject(ns3::CreateObject<Icmp>(owner));
  for (const int number : {IPPROTO_TCP, IPPROTO_UDP})
    ip->Insert(ns3::CreateObject<UpperProtocol>(owner, number));
  ip->SetRoutingProtocol(ns3::CreateObject<GridRouting>(owner));
  return ip;
}

}  // namespace vgrid::packet
