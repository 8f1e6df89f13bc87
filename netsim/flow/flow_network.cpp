#include "netsim/flow/flow_network.h"

#include "netsim/flow/flow_node.h"
#include "netsim/host/segment_packets.h"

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

// All delays but the latencies after the edge fall before it.
void FlowNetwork::carry(Chunk chunk, std::shared_ptr<const Path> path, NodeId from, Instant arrival) {
  const Instant sent = events().now();
  if (path->to_edge) {
    Instant earliest = sent;
    for (const Channel* channel : path->to_edge->channels) earliest = later(earliest, channel->spec.delay(0));
    arrival = std::max(arrival - (path->latency() - path->to_edge->latency()), earliest);
    path = std::shared_ptr(path->to_edge);
  }
  const NodeId to = links().end_of(path->channels.back()->hop);
  if (!is_here(to)) {
    outbox().post(from, to, arrival, pack_mail(ChunkMail{std::move(chunk), path->hops(), sent}));
    return;
  }
  pass(from, to, arrival, [this, to, sent, path = std::move(path), chunk = std::move(chunk)]() mutable {
    if (!path->was_cut(sent)) land(std::move(chunk), to);
  });
}

void FlowNetwork::land(Chunk chunk, NodeId at) {
  FlowNode& here = node(at);
  if (here.router().is_edge()) {
    IpPacket headers = headers_of(flow_out(chunk.ends).reversed(), chunk.segments);
    const Router::Decision decision = here.router().route(headers, {}, chunk.segments.count());
    const Flow flow = headers.flow();
    chunk.ends = {flow.destination, flow.source};
    if (decision.onward) {
      auto path = channels_.path(at, node_at(flow.destination.address, at).value(), flow.hash());
      const Instant arrival = later(events().now(), path->latency());
      if (path->is_open()) carry(std::move(chunk), std::move(path), at, arrival);
      return;
    }
    if (!decision.is_for_here) return;
  }
  here.take_chunk(chunk);
}

void FlowNetwork::receive_for_model(std::string bytes) {
  Mail mail = unpack_mail(std::move(bytes));
  if (auto* carried = std::get_if<ChunkMail>(&mail)) {
    if (!channels_.path_over(carried->hops).was_cut(carried->sent))
      land(std::move(carried->chunk), links().end_of(carried->hops.back()));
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
