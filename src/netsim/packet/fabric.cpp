#include "netsim/packet/fabric.h"

#include "netsim/packet/ip_node.h"

namespace vgrid::packet {

Fabric::Fabric(const Experiment& experiment, EventQueue& events, const Captures& captures)
    : Network(experiment, events),
      simulator_(events),
      wires_(grid().links.size()),
      nodes_(grid().nodes.size()) {
  for (const auto& [link, file] : captures) taps_.try_emplace(link, file, experiment.time.start);
}

Fabric::~Fabric() = default;

Transport& Fabric::transport(HostId host) { return node(grid()[host].node); }

IpNode& Fabric::node(NodeId id) {
  std::unique_ptr<IpNode>& node = nodes_[index(id)];
  if (!node) node = std::make_unique<IpNode>(*this, id);
  return *node;
}

Wire* Fabric::wire_towards(NodeId from, Ipv4 destination) {
  const auto to = node_at(destination, from);
  const auto hop = to ? links().next_hop(from, *to) : std::nullopt;
  if (!hop) return nullptr;
  ns3::Ptr<Wire>& wire = wires_[index(hop->link)];
  if (!wire) {
    const auto tap = taps_.find(hop->link);
    wire = ns3::CreateObject<Wire>(*this, hop->link, tap == taps_.end() ? nullptr : &tap->second);
    for (const NodeId end : {grid()[hop->link].a, grid()[hop->link].b}) node(end).plug_in(wire);
  }
  return PeekPointer(wire);
}

void Fabric::follow(const std::set<LinkId>& changed) {
  for (const LinkId link : changed) {
    if (wires_[index(link)]) wires_[index(link)]->refresh();
  }
}

void Fabric::silence(NodeId id) {
  if (nodes_[index(id)]) nodes_[index(id)]->drop_connections();
}

}  // namespace vgrid::packet
