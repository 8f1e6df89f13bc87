#include "netsim/flow/flow_network.h"

#include "netsim/flow/flow_node.h"

namespace vgrid::flow {

FlowNetwork::FlowNetwork(const Experiment& experiment, EventQueue& events, const Settings& settings)
    : Network(experiment, events, settings), nodes_(grid().nodes.size()) {
  if (!settings.share.is_all()) channels_.observer = &ghost_flows_;
}

FlowNetwork::~FlowNetwork() = default;

Transport& FlowNetwork::transport(HostId host) { return node(grid()[host].node); }

FlowNode& FlowNetwork::node(NodeId id) {
  std::unique_ptr<FlowNode>& node = nodes_[index(id)];
  if (!node) node = std::make_unique<FlowNode>(*this, id);
  return *node;
}

void FlowNetwork::carry(Chunk chunk, std::shared_ptr<const Path> path, NodeId from, NodeId to,
                        Instant arrival) {
  const Instant sent = events().now();
  if (!is_here(to)) {
    outbox().post(from, to, arrival, pack_mail(ChunkMail{std::move(chunk), path->hops(), sent}));
    return;
  }
  pass(from, to, arrival, [this, to, sent, path = std::move(path), chunk = std::move(chunk)] {
    if (!path->was_cut(sent)) node(to).receive(chunk.ends, chunk.segments);
  });
}

void FlowNetwork::receive(std::string bytes) {
  Mail mail = unpack_mail(std::move(bytes));
  if (const auto* carried = std::get_if<ChunkMail>(&mail)) {
    if (!channels_.path_over(carried->hops).was_cut(carried->sent))
      node(links().end_of(carried->hops.back())).receive(carried->chunk.ends, carried->chunk.segments);
  } else if (auto* datagram = std::get_if<DatagramMail>(&mail)) {
    datagrams_.land(std::move(*datagram));
  } else if (const auto* reading = std::get_if<MeterMail>(&mail)) {
    channels_.set_datagram_share(channels_[reading->hop], reading->datagram_share);
  } else if (const auto* queue = std::get_if<QueueMail>(&mail)) {
    channels_[queue->hop].queued_elsewhere[queue->worker] = queue->bytes;
  } else {
    ghost_flows_.take(std::get<FlowMail>(mail));
  }
}

void FlowNetwork::silence(NodeId id) {
  if (nodes_[index(id)]) nodes_[index(id)]->silence();
}

}  // namespace vgrid::flow
