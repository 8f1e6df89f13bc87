#include "netsim/packet/ip_node.h"

#include <netinet/ip.h>

#include "netsim/host/segment_packets.h"

namespace vgrid::packet {

Ipv4Layer& IpNode::ipv4() {
  if (!ipv4_) ipv4_ = std::make_unique<Ipv4Layer>([this](const IpPacket& packet) { take_whole(packet); });
  return *ipv4_;
}

tcp::Connection::Output IpNode::carrier_for(const FourTuple& ends) {
  return [this, ends](tcp::Segment segments) {
    const auto hop = router().next_hop(flow_out(ends));
    Instant departure = fabric_.events().now();
    if (!hop) return departure;
    Egress& egress = fabric_.egress(*hop);
    const Train::Ptr train = Train::of_burst(ends, std::move(segments), departure);
    if (fabric_.has_trains()) return egress.enqueue(train, true);
    for (const Train::Part& part : train->parts()) departure = egress.enqueue(train->with({part}), true);
    return departure;
  };
}

Instant IpNode::put_on(Hop hop, const IpPacket& packet, Bytes mtu, bool is_own) {
  Instant departure = fabric_.events().now();
  const auto enqueue = [&](const IpPacket& fragment) {
    departure = fabric_.egress(hop).enqueue(Train::of_packet(fragment, fabric_.events().now()), is_own);
  };
  mtu = std::min(mtu, fabric_.links().mtu(hop.link));
  if (packet.is_v4() && packet.size() > mtu) {
    ipv4().send(packet, mtu, enqueue);
  } else {
    std::ranges::for_each(fragments_of(packet, mtu), enqueue);
  }
  return departure;
}

void IpNode::arrive(const Train::Ptr& train, Hop crossed) {
  if (const auto backplane = fabric_.links().backplane_after(crossed)) {
    fabric_.egress(*backplane).enqueue(train, false);
    return;
  }
  if (train->burst()) return route_burst(train);
  const IpPacket packet = train->packet_of(train->parts().front());
  if (!fabric_.is_flooded(packet.destination, id())) return route_packet(packet);
  for (const Hop hop : router().flood(packet, crossed)) {
    if (packet.is_v4() || packet.size() <= fabric_.links().mtu(hop.link))
      put_on(hop, packet, kLargestMtu, false);
  }
  if (fabric_.grid()[id()].host) reassemble(packet);
}

// The plain cases need no look at the bytes of the headers.
void IpNode::route_burst(const Train::Ptr& train) {
  const Flow flow = train->flow();
  if (!router().is_edge()) {
    if (fabric_.node_at(flow.destination.address, id()) == id()) return deliver(train);
    const auto hop =
        may_forward() && train->header().time_to_live > 1 ? router().next_hop(flow) : std::nullopt;
    if (hop) return forward_burst(train->forwarded(), *hop);
  }
  IpPacket headers{train->header(), headers_of(flow, train->burst()->segments).payload};
  const Router::Decision decision = router().route(headers, {}, train->parts().size());
  if (decision.is_for_here) deliver(train->forwarded_as(headers));
  if (decision.onward) forward_burst(train->forwarded_as(headers), *decision.onward);
}

// A connection keeps the size of its segments if its route changes to one with a smaller MTU.
void IpNode::forward_burst(const Train::Ptr& train, Hop hop) {
  if (train->parts().front().size <= fabric_.links().mtu(hop.link)) {
    fabric_.egress(hop).enqueue(train, false);
    return;
  }
  at_each_part(train, fabric_.events(), [this, hop](const Train::Ptr& single) {
    IpPacket packet = single->packet_of(single->parts().front());
    packet.dont_fragment = false;
    packet.identification = single->burst()->segments.header.sequence + single->parts().front().index;
    put_on(hop, packet, kLargestMtu, false);
  });
}

// As with GRO, segments that follow each other go to TCP together, once the last of them is there.
void IpNode::deliver(const Train::Ptr& train) {
  if (is_diverted(train->header().destination)) {
    return at_each_part(train, fabric_.events(), [this](const Train::Ptr& single) {
      reassemble(single->packet_of(single->parts().front()));
    });
  }
  const Train::Parts& parts = train->parts();
  const tcp::Segment& burst = train->burst()->segments;
  const Duration may_wait = burst.is_in_slow_start ? 0s : burst.may_wait;
  EventQueue& events = fabric_.events();
  for (std::size_t first = 0, end = 1; first < parts.size(); first = end++) {
    const Instant latest = later(parts[first].at, may_wait);
    while (end < parts.size() && parts[end].index == parts[end - 1].index + 1 && parts[end].at <= latest)
      ++end;
    const auto hand_over = [this, train, index = parts[first].index, count = end - first] {
      const Flow flow = train->flow();
      tcp::Segment run = train->burst()->segments.slice(index, count);
      run.ecn = static_cast<tcp::Ecn>(IPTOS_ECN(train->header().type_of_service));
      run.header.time_to_live = train->header().time_to_live;
      receive({flow.destination, flow.source}, run);
    };
    if (parts[end - 1].at <= events.now()) {
      hand_over();
    } else {
      events.schedule(parts[end - 1].at, owner_of(id()), hand_over);
    }
  }
}

void IpNode::route_packet(IpPacket packet) {
  if (packet.is_fragment() && (router().is_edge() || fabric_.node_at(packet.destination, id()) == id()))
    return reassemble(packet);
  const Router::Decision decision = router().route(packet, packet.size());
  if (decision.is_for_here) reassemble(packet);
  if (decision.onward) put_on(*decision.onward, packet, kLargestMtu, false);
}

void IpNode::reassemble(const IpPacket& fragment) {
  if (is_diverted(fragment.destination) && (!fragment.is_fragment() || !router().is_edge())) {
    if (fragment.is_v4()) sink_(with_ip_header(fragment));
  } else if (!fragment.is_fragment()) {
    receive(fragment);
  } else if (fragment.is_v4()) {
    ipv4().receive(fragment);
  } else if (const auto whole = ipv6_fragments_.add(fragment, fabric_.events().now())) {
    take_whole(*whole);
  }
}

// An edge cuts the datagram up again, small enough for the rest of its way.
void IpNode::take_whole(const IpPacket& packet) {
  if (!router().is_edge()) return receive(packet);
  IpPacket onward = packet;
  const Router::Decision decision = router().route(onward, {});
  if (decision.is_for_here && is_diverted(onward.destination)) {
    ipv4().send(onward, kEthernetMtu, [this](const IpPacket& fragment) { sink_(with_ip_header(fragment)); });
  } else if (decision.is_for_here) {
    receive(onward);
  } else if (decision.onward) {
    const NodeId to = fabric_.node_at(onward.destination, id()).value();
    put_on(*decision.onward, onward, fabric_.links().path_mtu(id(), to), false);
  }
}

bool IpNode::is_diverted(IpAddress destination) const {
  if (!sink_) return false;
  return fabric_.grid()[id()].host ||
         (fabric_.node_at(destination, id()) == id() && !settings().is_own(destination));
}

bool IpNode::leads_to(IpAddress address) const {
  if (fabric_.is_flooded(address, id())) return fabric_.grid()[id()].host.has_value();
  const auto node = address.is_loopback() ? std::nullopt : fabric_.node_at(address, id());
  return node && (node != id() || (!fabric_.grid()[id()].host && settings().is_own(address)));
}

void IpNode::inject(std::string_view bytes) {
  IpPacket packet = parse_ip(bytes).value();
  if (!fabric_.grid()[id()].host) {
    // An attached interface is a port of the switch, and no router's hop lies between them.
    packet.time_to_live = std::min(packet.time_to_live + 1, MAXTTL);
    route_packet(std::move(packet));
  } else if (fabric_.is_flooded(packet.destination, id())) {
    for (const Hop hop : router().flood(packet, std::nullopt)) put_on(hop, packet, kLargestMtu, false);
  } else if (const auto hop = router().next_hop(packet.flow())) {
    put_on(*hop, packet, kLargestMtu, false);
  }
}

}  // namespace vgrid::packet
