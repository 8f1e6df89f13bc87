// One host, switch or router of the flow model, as the end of connections and datagrams.
#pragma once

#include "netsim/flow/flow_network.h"
#include "netsim/flow/outflow.h"
#include "netsim/host/node_transport.h"

namespace vgrid::flow {

class FlowNode : public NodeTransport {
 public:
  FlowNode(FlowNetwork& network, NodeId id)
      : NodeTransport(network, id),
        network_(network),
        random_(network.seed(), "flows from " + network.grid()[id].name) {}
  ~FlowNode() override {
    for (const auto& [_, outflow] : busy_) outflow->leave();
  }

  FlowNetwork& network() const { return network_; }
  RandomStream& random() { return random_; }
  void take_chunk(const Chunk& chunk) {
    const IpAddress peer = chunk.ends.remote.address;
    if (chunk.segments.header.has(tcp::kSyn) && network_.node_at(peer, id()) != chunk.sender)
      behind_nat_[chunk.ends] = chunk.sender;
    receive(chunk.ends, chunk.segments);
  }
  /// The node at the other end of a connection.
  std::optional<NodeId> peer_of(const FourTuple& ends) const {
    const auto found = behind_nat_.find(ends);
    return found == behind_nat_.end() ? network_.node_at(ends.remote.address, id()) : found->second;
  }
  /// An Outflow with a backlog outlives its connection.
  void keep(const std::shared_ptr<Outflow>& outflow) { busy_[outflow.get()] = outflow; }
  void release(const Outflow& outflow) { busy_.erase(&outflow); }

 private:
  tcp::Connection::Output carrier_for(const FourTuple& ends) override {
    return [outflow = std::make_shared<Outflow>(*this, ends)](tcp::Segment segments) {
      return outflow->send(std::move(segments));
    };
  }
  Instant carry(const IpPacket& packet, Hop hop, Bytes mtu) override {
    return network_.datagrams().send({packet, mtu}, hop, true);
  }

  FlowNetwork& network_;
  RandomStream random_;
  std::map<FourTuple, NodeId> behind_nat_;
  std::unordered_map<const Outflow*, std::shared_ptr<Outflow>> busy_;
};

}  // namespace vgrid::flow
