#include "netsim/host/interfaces.h"

#include <fmt/format.h>

#include "netsim/host/fragments.h"
#include "netsim/host/segment_packets.h"

namespace vgrid {

Interfaces::Interfaces(Network& network, NodeId id) : network_(network), id_(id) { reset(); }

void Interfaces::reset() {
  const Node& node = network_.grid()[id_];
  settings_ = HostNetwork::at_boot(node.address, node.ip);
  counters = {};
  shapers_ = {};
  ++boots_;
}

Instant Interfaces::configure(const HostNetwork& settings) {
  using Kind = Network::Announcement::Kind;
  const HostNetwork before = std::exchange(settings_, settings);
  Instant known = network_.events().now();
  const auto announce_difference = [&](const HostNetwork& with, const HostNetwork& without, Kind kind) {
    for (const InterfaceAddress& own : with.addresses) {
      if (!without.is_own(own.subnet.address)) known = network_.announce({kind, id_, own.subnet.address});
    }
  };
  announce_difference(before, settings, Kind::release);
  announce_difference(settings, before, Kind::claim);
  if (before.is_up != settings.is_up)
    known = network_.announce({settings.is_up ? Kind::up : Kind::down, id_});
  for (const Interface interface : kInterfaces) {
    if (!shapes(interface)) shapers_[interface].reset();
  }
  return known;
}

Bytes Interfaces::mtu(Interface interface) const {
  constexpr Bytes kLoopbackMtu{65536};
  if (interface == Interface::lo) return kLoopbackMtu;
  const auto host = network_.grid()[id_].host;
  return host ? network_.grid().mtu_of(*host) : kLargestMtu;
}

Instant Interfaces::shape(Interface interface, Bytes size, const std::function<void()>& send) {
  EventQueue& events = network_.events();
  std::unique_ptr<Shaper>& shaper = shapers_[interface];
  if (!shaper) {
    const std::string name = fmt::format("{} of {}", name_of(interface), network_.grid()[id_].name);
    shaper = std::make_unique<Shaper>(
        RandomStream(network_.seed() + events.now().time_since_epoch().count(), name));
  }
  const Shaping& shaping = settings_.shaping[interface];
  const std::vector<Instant> departures = shaper->admit(shaping, size, events.now());
  if (departures.empty()) ++counters.interfaces[interface].dropped;
  for (const Instant departure : departures) {
    events.schedule(departure, owner_of(id_), [this, send, boot = boots_] {
      if (boot == boots_) send();
    });
  }
  // netem stands for a long wire, so it takes a packet off its socket's account at once.
  return shaping.bucket && !departures.empty() ? departures.back() : events.now();
}

void Interfaces::count(Interface interface, bool is_outgoing, std::size_t packets, Bytes size) {
  InterfaceCounters::Way& way =
      is_outgoing ? counters.interfaces[interface].sent : counters.interfaces[interface].received;
  way.packets += packets;
  way.bytes += size.count + (interface == Interface::lo ? 0 : packets * Shaper::kEthernetHeader);
}

void Interfaces::note(Interface interface, bool is_outgoing, const IpPacket& packet, Bytes mtu) {
  count(interface, is_outgoing, fragment_count(packet, mtu), size_in_fragments(packet, mtu));
  if (!sniffer) return;
  IpPacket whole = packet;
  set_checksum(whole);
  for (const IpPacket& fragment : fragments_of(whole, mtu)) sniffer(fragment, interface, is_outgoing);
}

void Interfaces::note(Interface interface, bool is_outgoing, const Flow& flow, const tcp::Segment& segments) {
  count(interface, is_outgoing, segments.count(), size_of(segments));
  for (std::size_t i = 0; sniffer && i < segments.count(); ++i) {
    IpPacket packet = packet_of(flow, segments.slice(i, 1));
    set_checksum(packet);
    sniffer(packet, interface, is_outgoing);
  }
}

}  // namespace vgrid
