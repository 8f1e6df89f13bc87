#include "netsim/host/node_transport.h"

#include <netinet/ip_icmp.h>

#include "core/bytes.h"

namespace vgrid {

NodeTransport::NodeTransport(Network& network, NodeId id)
    : network_(network),
      id_(id),
      address_(network.grid()[id].address),
      neighbours_(network, id,
                  [this](Ipv4 neighbour, const std::vector<IpPacket>& undelivered) {
                    for (const IpPacket& packet : undelivered)
                      complain(packet, ICMP_DEST_UNREACH, ICMP_HOST_UNREACH);
                    tcp_.note_unreachable(neighbour);
                  }),
      tcp_(*this, network.events(), owner_of(id), network.seed()) {}

tcp::Connection::Output NodeTransport::output_for(const FourTuple& ends) {
  if (is_own(ends.remote.address)) {
    return [this, ends](tcp::Segment segment) {
      EventQueue& events = network_.events();
      events.schedule(events.now(), owner_of(id_), [this, ends, segment = std::move(segment)] {
        tcp_.receive({ends.remote, ends.local}, segment);
      });
      return events.now();
    };
  }
  return [this, peer = ends.remote.address, carrier = carrier_for(ends)](tcp::Segment segment) {
    neighbours_.note_sent(peer, nullptr);
    if (!network_.has_trains()) segment.may_wait = {};
    return carrier(std::move(segment));
  };
}

Instant NodeTransport::send(const IpPacket& packet) {
  if (!is_own(packet.destination)) {
    neighbours_.note_sent(packet.destination, &packet);
    return carry(packet);
  }
  EventQueue& events = network_.events();
  events.schedule(events.now(), owner_of(id_), [this, packet] { receive(packet); });
  return events.now();
}

void NodeTransport::receive(const FourTuple& ends, const tcp::Segment& segment) {
  neighbours_.note_heard(ends.remote.address);
  tcp_.receive(ends, segment);
}

void NodeTransport::receive(const IpPacket& packet) {
  neighbours_.note_heard(packet.source);
  const bool is_taken = tcp_.user && tcp_.user->deliver(packet);
  if (packet.protocol == IPPROTO_UDP && !is_taken) complain(packet, ICMP_DEST_UNREACH, ICMP_PORT_UNREACH);
  if (packet.protocol != IPPROTO_ICMP || packet.payload.size() < sizeof(icmphdr) ||
      packet.payload[0] != ICMP_ECHO)
    return;
  IpPacket reply{.source = packet.destination,
                 .destination = packet.source,
                 .protocol = IPPROTO_ICMP,
                 .payload = packet.payload};
  reply.payload[0] = ICMP_ECHOREPLY;
  set_icmp_checksum(reply.payload);
  send(reply);
}

void NodeTransport::complain(const IpPacket& packet, std::uint8_t type, std::uint8_t code) {
  // An error never causes another.
  if (packet.protocol == IPPROTO_ICMP && packet.payload[0] != ICMP_ECHO) return;
  send({.source = packet.destination.is_loopback() ? packet.destination : address_,
        .destination = packet.source,
        .protocol = IPPROTO_ICMP,
        .payload = std::string(bytes_of(icmphdr{type, code})) +
                   with_ip_header(packet).substr(0, sizeof(iphdr) + 8)});
}

void NodeTransport::silence() {
  tcp_.drop_all();
  neighbours_.forget_all();
}

}  // namespace vgrid
