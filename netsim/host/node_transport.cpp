#include "netsim/host/node_transport.h"

#include <netinet/ip.h>

#include "netsim/host/fragments.h"
#include "netsim/host/segment_packets.h"

namespace vgrid {
namespace {

using Direction = PacketFilter::Direction;

constexpr Duration kMtuExpires = 10min;

}  // namespace

NodeTransport::NodeTransport(Network& network, NodeId id)
    : network_(network),
      id_(id),
      interfaces_(network, id),
      router_(network, id, [this](const IpPacket& cause, IcmpReason reason) { complain(cause, reason); }),
      neighbours_(network, id,
                  [this](IpAddress neighbour, const std::vector<IpPacket>& undelivered) {
                    for (const IpPacket& packet : undelivered)
                      complain(packet, IcmpReason::of(IcmpReason::host_unreachable, packet.is_v4()));
                    tcp_.note_unreachable(neighbour);
                  }),
      tcp_(*this, network.events(), owner_of(id), network.seed()) {}

int NodeTransport::send_error(IpAddress destination) {
  if (const int error = settings().send_error(destination)) return error;
  const bool exists = settings().is_own(destination) || settings().is_group(destination) ||
                      network_.node_at(destination, id_);
  return exists ? 0 : EHOSTUNREACH;
}

Bytes NodeTransport::link_mtu(IpAddress destination) {
  if (settings().is_own(destination)) return {IP_MAXPACKET};
  const auto hop = router_.next_hop({.destination = {destination}});
  return hop ? network_.links().mtu(hop->link) : interfaces_.mtu(Interface::eth0);
}

Bytes NodeTransport::path_mtu(IpAddress destination) {
  const auto known = path_mtus_.find(destination);
  if (known == path_mtus_.end() || known->second.second <= network_.events().now())
    return link_mtu(destination);
  return std::min(known->second.first, link_mtu(destination));
}

// TCP is spared the round trip in which it would find this out.
Bytes NodeTransport::path_mtu(const FourTuple& ends) {
  const auto peer =
      settings().is_own(ends.remote.address) ? std::nullopt : network_.node_at(ends.remote.address, id_);
  return peer ? network_.links().path_mtu(id_, *peer, flow_out(ends).hash()) : link_mtu(ends.remote.address);
}

tcp::Connection::Output NodeTransport::output_for(const FourTuple& ends) {
  const Carrier carrier = settings().is_own(ends.remote.address)
                              ? nullptr
                              : std::make_shared<tcp::Connection::Output>(carrier_for(ends));
  return [this, ends, carrier](tcp::Segment segments) {
    return send_segments(ends, carrier, std::move(segments));
  };
}

Instant NodeTransport::send_segments(const FourTuple& ends, const Carrier& carrier, tcp::Segment segments) {
  Instant departure = network_.events().now();
  const Interface interface = carrier ? Interface::eth0 : Interface::lo;
  segments.header.is_over_ipv6 = !ends.remote.address.is_v4();
  if (carrier && (!settings().is_own(ends.local.address) || settings().send_error(ends.remote.address) != 0))
    return departure;
  interfaces_.counters.tcp.packets_out += segments.count();
  interfaces_.counters.resets_out += segments.header.has(tcp::kRst) ? 1 : 0;
  if (filter_ && !passes_filter({headers_of(flow_out(ends), segments), segments.count(), size_of(segments)},
                                Direction::out, interface))
    return departure;
  if (network_.separates(ends.local.address, ends.remote.address, id_)) return departure;
  if (!interfaces_.shapes(interface)) return transmit(ends, carrier, std::move(segments));
  for (std::size_t i = 0; i < segments.count(); ++i) {
    const auto send = [this, ends, carrier, one = segments.slice(i, 1)] { transmit(ends, carrier, one); };
    departure = std::max(departure, interfaces_.shape(interface, segments.packet_size(i), send));
  }
  return departure;
}

Instant NodeTransport::transmit(const FourTuple& ends, const Carrier& carrier, tcp::Segment segments) {
  EventQueue& events = network_.events();
  interfaces_.note(carrier ? Interface::eth0 : Interface::lo, true, flow_out(ends), segments);
  if (!carrier) {
    events.schedule(events.now(), owner_of(id_), [this, ends, segments = std::move(segments)] {
      take({ends.remote, ends.local}, segments, Interface::lo);
    });
    return events.now();
  }
  neighbours_.note_sent(ends.remote.address, nullptr);
  if (!network_.has_trains()) segments.may_wait = {};
  return (*carrier)(std::move(segments));
}

std::optional<Instant> NodeTransport::send(const IpPacket& packet, const SendOptions& options) {
  EventQueue& events = network_.events();
  const bool is_to_group = settings().is_group(packet.destination);
  const Interface interface = is_to_group ? options.interface : interface_towards(packet.destination);
  if (!is_to_group && settings().send_error(packet.destination) != 0) return events.now();
  count(packet, &ProtocolCounters::packets_out);
  if (filter_ && !passes_filter({packet}, Direction::out, interface)) return std::nullopt;
  if (network_.separates(packet.source, packet.destination, id_)) return events.now();
  IpPacket numbered = packet;
  numbered.identification = ++datagrams_sent_;
  if (is_to_group && interface == Interface::eth0) {
    if (options.loops_back)
      events.schedule(events.now(), owner_of(id_), [this, numbered] { take(numbered, Interface::eth0); });
    if (packet.time_to_live == 0) return events.now();
  }
  const Bytes mtu = interface == Interface::lo ? Bytes{UINT32_MAX}
                    : options.heeds_path_mtu   ? path_mtu(packet.destination)
                                               : link_mtu(packet.destination);
  if (packet.size() > mtu) numbered.dont_fragment = false;
  if (!interfaces_.shapes(interface)) return transmit(numbered, interface, mtu);
  return interfaces_.shape(interface, size_in_fragments(packet, mtu),
                           [=, this] { transmit(numbered, interface, mtu); });
}

Instant NodeTransport::transmit(const IpPacket& packet, Interface interface, Bytes mtu) {
  EventQueue& events = network_.events();
  Instant departure = events.now();
  interfaces_.note(interface, true, packet, mtu);
  if (interface == Interface::lo) {
    events.schedule(departure, owner_of(id_), [this, packet, mtu] {
      interfaces_.note(Interface::lo, false, packet, mtu);
      take(packet, Interface::lo);
    });
  } else if (settings().is_group(packet.destination)) {
    for (const Hop hop : router_.flood(packet, std::nullopt)) departure = carry(packet, hop, mtu);
  } else {
    neighbours_.note_sent(packet.destination, &packet);
    if (const auto hop = router_.next_hop(packet.flow())) departure = carry(packet, *hop, mtu);
  }
  return departure;
}

void NodeTransport::receive(const FourTuple& ends, const tcp::Segment& segments) {
  if (!settings().is_up || !settings().is_own(ends.local.address) ||
      network_.separates(ends.remote.address, ends.local.address, id_))
    return;
  neighbours_.note_heard(ends.remote.address);
  take(ends, segments, Interface::eth0);
}

void NodeTransport::take(const FourTuple& ends, const tcp::Segment& segments, Interface interface) {
  const Flow flow = flow_out(ends).reversed();
  interfaces_.note(interface, false, flow, segments);
  if (filter_ && !passes_filter({headers_of(flow, segments), segments.count(), size_of(segments)},
                                Direction::in, interface))
    return;
  interfaces_.counters.tcp.packets_in += segments.count();
  for (std::size_t i = 0; tcp_.user && tcp_.user->has_raw_tcp_socket() && i < segments.count(); ++i)
    tcp_.user->deliver(packet_of(flow, segments.slice(i, 1)), interface);
  tcp_.receive(ends, segments);
}

void NodeTransport::receive(const IpPacket& packet) {
  if (!settings().is_up || network_.separates(packet.source, packet.destination, id_)) return;
  if (!settings().is_group(packet.destination)) neighbours_.note_heard(packet.source);
  // TCP's segments are noted once they are decoded.
  if (packet.protocol != IPPROTO_TCP)
    interfaces_.note(Interface::eth0, false, packet, interfaces_.mtu(Interface::eth0));
  take(packet, Interface::eth0);
}

void NodeTransport::take(const IpPacket& packet, Interface interface) {
  const bool is_own = settings().is_own(packet.destination);
  const bool has_joined =
      tcp_.user && packet.destination.is_multicast() && tcp_.user->has_joined(packet.destination, interface);
  if (!is_own && !has_joined && !settings().is_broadcast(packet.destination)) return;
  if (packet.protocol == IPPROTO_TCP) {
    auto decoded = is_own ? tcp::decode(packet.payload) : std::nullopt;
    if (!decoded) return;
    auto& [ports, segment] = *decoded;
    segment.ecn = static_cast<tcp::Ecn>(IPTOS_ECN(packet.type_of_service));
    segment.header.is_over_ipv6 = !packet.is_v4();
    return take({{packet.destination, ports.destination}, {packet.source, ports.source}}, segment, interface);
  }
  if (filter_ && !passes_filter({packet}, Direction::in, interface)) return;
  count(packet, &ProtocolCounters::packets_in);
  if (packet.is_icmp()) take_icmp(packet);
  const bool is_taken = tcp_.user && tcp_.user->deliver(packet, interface);
  if (packet.protocol != IPPROTO_UDP || is_taken || !is_own) return;
  ++interfaces_.counters.udp_without_port;
  complain(packet, IcmpReason::of(IcmpReason::port_unreachable, packet.is_v4()));
}

void NodeTransport::take_icmp(const IpPacket& packet) {
  // By default, Linux answers a ping to a group only in IPv6.
  if (is_echo_request(packet) && (settings().is_own(packet.destination) || !packet.is_v4())) {
    const auto from =
        packet.destination.is_multicast() ? settings().source_towards(packet.source) : packet.destination;
    if (from) send(echo_reply(packet, *from), {});
  }
  const auto error = parse_icmp_error(packet);
  if (!error) return;
  const Flow flow = error->cause.flow();
  if (error->reason.mtu > 0) {
    const Bytes least{packet.is_v4() ? 552U : 1280U};
    const Bytes mtu = std::min(std::max(Bytes{error->reason.mtu}, least), path_mtu(flow.destination.address));
    path_mtus_[flow.destination.address] = {mtu, network_.events().now() + kMtuExpires};
  } else if (flow.protocol == IPPROTO_TCP) {
    tcp_.note_error({flow.source, flow.destination}, error->error);
  }
}

bool NodeTransport::passes_filter(const PacketRun& packets, Direction direction, Interface interface) {
  using Action = PacketFilter::Verdict::Action;
  const auto [action, reason] = filter_->judge(packets, direction, interface, network_.events().now());
  if (action == Action::accept) return true;
  const IpPacket& packet = packets.first;
  network_.blocks().add(id_, Blocked::By::host_filter, packet.flow(), packets.count);
  if (action == Action::reject && !settings().is_group(packet.destination)) complain(packet, reason);
  const auto decoded =
      action == Action::reset && packet.protocol == IPPROTO_TCP ? tcp::decode(packet.payload) : std::nullopt;
  if (decoded && !decoded->second.header.has(tcp::kRst))
    send(packet_of(packet.flow().reversed(), tcp::reset_for(decoded->second)), {});
  return false;
}

void NodeTransport::complain(const IpPacket& cause, IcmpReason reason) {
  const auto from =
      settings().is_own(cause.destination) ? cause.destination : settings().source_towards(cause.source);
  if (const auto error = from ? icmp_error(cause, reason, *from) : std::nullopt) send(*error, {});
}

void NodeTransport::count(const IpPacket& packet, std::uint64_t ProtocolCounters::*counter) {
  if (packet.protocol == IPPROTO_UDP) ++(interfaces_.counters.udp.*counter);
  if (packet.is_icmp()) ++(interfaces_.counters.icmp.*counter);
}

NetCounters NodeTransport::counters() const {
  NetCounters counters = interfaces_.counters;
  tcp_.add_counters(counters);
  return counters;
}

void NodeTransport::silence() {
  tcp_.drop_all();
  neighbours_.forget_all();
  interfaces_.reset();
  path_mtus_.clear();
}

}  // namespace vgrid
