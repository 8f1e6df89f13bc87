#include "netsim/flow/flow_network.h"

#include "netsim/flow/flow_node.h"

namespace vgrid::flow {

FlowNetwork::FlowNetwork(const Experiment& experiment, EventQueue& events)
    : Network(experiment, events), nodes_(grid().nodes.size()) {}

FlowNetwork::~FlowNetwork() = default;

Transport& FlowNetwork::transport(HostId host) { return node(grid()[host].node); }

FlowNode& FlowNetwork::node(NodeId id) {
  std::unique_ptr<FlowNode>& node = nodes_[index(id)];
  if (!node) node = std::make_unique<FlowNode>(*this, id);
  return *node;
}

void FlowNetwork::carry(Segment segment, std::shared_ptr<const Path> path, NodeId to, Instant arrival) {
  if (!path->is_open()) return;
  events().schedule(arrival, owner_of(to),
                    [this, to, sent = events().now(), path = std::move(path), segment = std::move(segment)] {
                      if (!path->was_cut(sent)) node(to).receive(segment);
                    });
}

void FlowNetwork::silence(NodeId id) {
  if (nodes_[index(id)]) nodes_[index(id)]->drop_connections();
}

}  // namespace vgrid::flow
