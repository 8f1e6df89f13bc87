#include "netsim/packet/fabric.h"

#include "netsim/packet/ip_node.h"

namespace vgrid {

std::unique_ptr<Network> make_packet_network(const Grid& grid, std::uint64_t seed, EventQueue& events) {
  return std::make_unique<packet::Fabric>(grid, seed, events);
}

namespace packet {

Fabric::Fabric(const Grid& grid, std::uint64_t seed, EventQueue& events)
    : grid_(grid),
      seed_(seed),
      events_(events),
      directory_(grid),
      routes_(grid),
      simulator_(events),
      wires_(grid.links.size()),
      nodes_(grid.nodes.size()) {}

Fabric::~Fabric() = default;

Transport& Fabric::transport(HostId host) { return node(grid_[host].node); }

IpNode& Fabric::node(NodeId id) {
  std::unique_ptr<IpNode>& node = nodes_[index(id)];
  if (!node) node = std::make_unique<IpNode>(*this, id);
  return *node;
}

Wire* Fabric::wire_towards(NodeId from, Ipv4 destination) {
  const auto to = directory_.at(destination);
  const auto id = to ? routes_.next_link(from, *to) : std::nullopt;
  if (!id) return nullptr;
  ns3::Ptr<Wire>& wire = wires_[index(*id)];
  if (!wire) {
    const Link& link = grid_[*id];
    wire = ns3::CreateObject<Wire>(link, seed_, events_);
    for (const NodeId end : {link.a, link.b}) node(end).plug_in(wire);
  }
  return PeekPointer(wire);
}

}  // namespace packet
}  // namespace vgrid
