#include "netsim/packet/ip_node.h"

#include <netinet/in.h>
#include <ns3/socket.h>

#include "netsim/packet/ip_hooks.h"
#include "netsim/packet/packet_bytes.h"

namespace vgrid::packet {

IpNode::IpNode(Fabric& fabric, NodeId id)
    : NodeTransport(fabric, id),
      fabric_(fabric),
      node_(ns3::CreateObject<ns3::Node>()),
      ip_(install_ip(*node_, *this)) {}

void IpNode::plug_in(const Wire& wire) {
  const ns3::Ptr<Device> device = wire.device_at(id());
  node_->AddDevice(device);
  ip_->SetUp(ip_->AddInterface(device));
  device->on_arrival = [this, &wire](const Train::Ptr& train) { arrive(wire.device_at(id()), train); };
  device->on_send = [this, &wire](const ns3::Packet& packet) {
    const Train::Ptr train = Train::of_packet(packet, fabric_.events().now());
    const Instant departure = wire.egress_at(id()).enqueue(train, own_departure_.has_value());
    if (own_departure_) own_departure_ = departure;
  };
}

const IpNode::NextHop& IpNode::next_hop(Ipv4 destination) {
  const std::uint64_t version = fabric_.links().route_version();
  if (std::exchange(route_version_, version) != version) next_hops_.clear();
  if (const auto known = next_hops_.find(destination.bits); known != next_hops_.end()) return known->second;
  static const NextHop none;
  const Wire* wire = fabric_.wire_towards(id(), destination);
  if (!wire) return none;
  const auto route = ns3::Create<ns3::Ipv4Route>();
  route->SetDestination(to_ns3(destination));
  route->SetSource(to_ns3(fabric_.grid()[id()].address));
  route->SetGateway(ns3::Ipv4Address::GetAny());
  route->SetOutputDevice(wire->device_at(id()));
  return next_hops_[destination.bits] = {route, wire};
}

tcp::Connection::Output IpNode::carrier_for(const FourTuple& ends) {
  return [this, ends](tcp::Segment segments) {
    const Wire* wire = next_hop(ends.remote.address).wire;
    Instant departure = fabric_.events().now();
    if (!wire) return departure;
    const Train::Ptr train = Train::of_burst(ends, std::move(segments), departure);
    if (fabric_.has_trains()) return wire->egress_at(id()).enqueue(train, true);
    for (const Train::Part& part : train->parts())
      departure = wire->egress_at(id()).enqueue(train->with({part}), true);
    return departure;
  };
}

Instant IpNode::carry(const IpPacket& packet) {
  const auto& route = next_hop(packet.destination).route;
  if (!route) return fabric_.events().now();
  const ns3::Ptr<ns3::Packet> payload = packet_with(packet.payload);
  ns3::SocketIpTtlTag hops;
  hops.SetTtl(packet.time_to_live);
  payload->AddPacketTag(hops);
  if (packet.type_of_service != 0) {
    ns3::SocketIpTosTag service;
    service.SetTos(packet.type_of_service);
    payload->AddPacketTag(service);
  }
  own_departure_ = fabric_.events().now();
  ip_->Send(payload, to_ns3(packet.source), to_ns3(packet.destination), packet.protocol, route);
  return *std::exchange(own_departure_, std::nullopt);
}

void IpNode::arrive(const ns3::Ptr<Device>& device, const Train::Ptr& train) {
  const ns3::Ipv4Header& header = train->GetHeader();
  const Ipv4 destination = from_ns3(header.GetDestination());
  if (is_diverted(destination)) {
    return at_each_part(train, fabric_.events(), [this](const Train::Ptr& single) {
      sink_(content_of(*single->packet_of(single->parts().front())));
    });
  }
  if (train->burst() && is_own(destination)) return deliver(train);
  // ns-3's IP layer costs more for each hop than the rest of the path, so plain forwarding goes round it.
  const Wire* next = is_own(destination) ? nullptr : next_hop(destination).wire;
  if (next && header.GetTtl() > 1 && train->parts().front().size <= next->mtu()) {
    next->egress_at(id()).enqueue(train->forwarded(), false);
    return;
  }
  at_each_part(train, fabric_.events(), [this, device](const Train::Ptr& single) {
    ip_->Receive(device, single->packet_of(single->parts().front()), single->GetProtocol(), {}, {},
                 ns3::NetDevice::PACKET_HOST);
  });
}

// As with GRO, segments that follow each other go to TCP together, once the last of them is there.
void IpNode::deliver(const Train::Ptr& train) {
  const Train::Parts& parts = train->parts();
  const tcp::Segment& burst = train->burst()->segments;
  const Duration may_wait = burst.is_in_slow_start ? 0s : burst.may_wait;
  EventQueue& events = fabric_.events();
  for (std::size_t first = 0, end = 1; first < parts.size(); first = end++) {
    const Instant latest = later(parts[first].at, may_wait);
    while (end < parts.size() && parts[end].index == parts[end - 1].index + 1 && parts[end].at <= latest)
      ++end;
    const auto hand_over = [this, train, index = parts[first].index, count = end - first] {
      const auto& [ports, segments] = *train->burst();
      const ns3::Ipv4Header& ip = train->GetHeader();
      tcp::Segment run = segments.slice(index, count);
      run.ecn = static_cast<tcp::Ecn>(ip.GetEcn());
      receive({{from_ns3(ip.GetDestination()), ports.destination}, {from_ns3(ip.GetSource()), ports.source}},
              run);
    };
    if (parts[end - 1].at <= events.now()) {
      hand_over();
    } else {
      events.schedule(parts[end - 1].at, owner_of(id()), hand_over);
    }
  }
}

void IpNode::hand_up(const ns3::Packet& payload, const ns3::Ipv4Header& header) {
  const IpPacket packet{from_ns3(header.GetSource()), from_ns3(header.GetDestination()),
                        header.GetProtocol(),         header.GetTtl(),
                        content_of(payload),          header.GetTos()};
  if (packet.protocol != IPPROTO_TCP) return receive(packet);
  auto decoded = tcp::decode(packet.payload);
  if (!decoded) return;
  auto& [ports, segment] = *decoded;
  segment.ecn = static_cast<tcp::Ecn>(header.GetEcn());
  receive({{packet.destination, ports.destination}, {packet.source, ports.source}}, segment);
}

bool IpNode::is_diverted(Ipv4 destination) const {
  if (!sink_ || fabric_.node_at(destination, id()) != id()) return false;
  return fabric_.grid()[id()].host || !is_own(destination);
}

void IpNode::inject(std::string_view bytes) {
  const ns3::Ptr<ns3::Packet> packet = packet_with(bytes);
  ns3::Ipv4Header header;
  packet->RemoveHeader(header);
  // From outside, to the switch itself.
  if (is_own(from_ns3(header.GetDestination()))) return hand_up(*packet, header);
  const auto& route = next_hop(from_ns3(header.GetDestination())).route;
  if (route) ip_->SendWithHeader(packet, header, route);
}

}  // namespace vgrid::packet
