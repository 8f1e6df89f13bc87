#include "netsim/host/router.h"

namespace vgrid {

Router::Router(Network& network, NodeId id, Complain complain)
    : network_(network), id_(id), complain_(std::move(complain)) {
  if (const SiteEdge* rules = network.edge_at(id)) {
    gateway_.emplace(network.grid(), network.grid()[id].site.value(), *rules,
                     [this](IpAddress address) { return network_.node_at(address, id_); });
  }
}

std::optional<Hop> Router::next_hop(const Flow& flow) {
  const auto to = network_.node_at(flow.destination.address, id_);
  return to ? network_.links().next_hop(id_, *to, flow.hash()) : std::nullopt;
}

Router::Decision Router::route(IpPacket& packet, Bytes largest, std::size_t count) {
  if (network_.separates(packet.source, packet.destination, id_)) return {};
  // An error must quote the packet as its sender knows it.
  const std::optional<IpPacket> before_nat = gateway_ ? std::optional(packet) : std::nullopt;
  const auto refuse = [&](IcmpReason::Kind kind, Bytes mtu = {}) {
    complain_(before_nat ? *before_nat : packet, IcmpReason::of(kind, packet.is_v4(), mtu));
    return Decision{};
  };
  if (const auto refusal = gateway_ ? gateway_->pass(packet, network_.events().now()) : std::nullopt) {
    network_.blocks().add(id_, refusal->by, packet.flow(), count);
    return refusal->is_rejection ? refuse(IcmpReason::port_unreachable) : Decision{};
  }
  if (network_.node_at(packet.destination, id_) == id_) return {.is_for_here = true};
  const auto hop = next_hop(packet.flow());
  if (!hop) return refuse(IcmpReason::no_route);
  // A host's only link would lead straight back. It gets packets for an address that it has just given up.
  if (network_.links().has_one_link(id_)) return {};
  if (packet.time_to_live <= 1) return refuse(IcmpReason::time_exceeded);
  Bytes mtu = network_.links().mtu(hop->link);
  if (const auto inner = network_.links().backplane_after(*hop))
    mtu = std::min(mtu, network_.links().mtu(inner->link));
  if (largest > mtu && (packet.dont_fragment || !packet.is_v4())) return refuse(IcmpReason::too_big, mtu);
  --packet.time_to_live;
  return {.onward = hop};
}

std::vector<Hop> Router::flood(const IpHeader& packet, std::optional<Hop> came_by) {
  const Grid& grid = network_.grid();
  std::optional<LinkId> link = came_by ? std::optional(came_by->link) : std::nullopt;
  if (link && grid[*link].kind == Link::Kind::backplane) {
    const auto sender = network_.node_at(packet.source, id_);
    if (sender && grid[*sender].host) link = grid[*grid[*sender].host].lan;
  }
  return network_.links().flood(id_, link);
}

}  // namespace vgrid
