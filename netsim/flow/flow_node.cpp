#include "netsim/flow/flow_node.h"

#include <netinet/ip_icmp.h>

#include "core/bytes.h"
#include "netsim/tcp/connection_stream.h"

namespace vgrid::flow {

using FlowStream = tcp::ConnectionStream<std::shared_ptr<Connection>>;

std::unique_ptr<Stream> FlowNode::connect(const FourTuple& ends, const StreamOptions& options) {
  const auto connection = connections_[ends] = std::make_shared<Connection>(*this, ends, ++calls_, options);
  connection->call_peer();
  return std::make_unique<FlowStream>(connection);
}

void FlowNode::hand_over(const std::shared_ptr<Connection>& connection) {
  if (user_) {
    user_->accept(connection->ends(), std::make_unique<FlowStream>(connection));
  } else {
    connection->abort();
  }
}

void FlowNode::drop_connections() {
  while (!connections_.empty()) std::shared_ptr(connections_.begin()->second)->end(0);
}

void FlowNode::receive(const Segment& segment) {
  if (const auto found = connections_.find(segment.ends); found != connections_.end()) {
    const std::shared_ptr connection = found->second;
    if (connection->incarnation() == segment.incarnation) {
      connection->receive(segment);
      return;
    }
    // The peer has forgotten the old connection.
    if (segment.kind == Segment::Kind::syn) {
      connection->receive({Segment::Kind::reset});
      connection->end(0);
    }
  }
  if (segment.kind == Segment::Kind::syn && user_) {
    using Verdict = TransportUser::Admission::Verdict;
    const auto admission = user_->admit(segment.ends);
    if (admission.verdict == Verdict::accept) {
      const auto connection =
          std::make_shared<Connection>(*this, segment.ends, segment.incarnation, admission.options);
      connections_[segment.ends] = connection;
      connection->answer_peer(segment);
    }
    if (admission.verdict != Verdict::refuse) return;
  }
  if (segment.kind != Segment::Kind::reset) refuse(segment);
}

void FlowNode::refuse(const Segment& segment) {
  const NodeId peer = network_.node_at(segment.ends.remote.address, id_).value();
  const auto path = network_.channels().path(id_, peer);
  network_.carry({Segment::Kind::reset, {segment.ends.remote, segment.ends.local}, segment.incarnation}, path,
                 id_, peer, later(network_.events().now(), path->delay(kTcpHeaders)));
}

void FlowNode::receive(const IpPacket& packet) {
  const bool taken = user_ && user_->deliver(packet);
  if (packet.protocol == IPPROTO_UDP && !taken) complain(packet, ICMP_DEST_UNREACH, ICMP_PORT_UNREACH);
  if (packet.protocol != IPPROTO_ICMP || packet.payload.size() < sizeof(icmphdr) ||
      packet.payload[0] != ICMP_ECHO)
    return;
  IpPacket reply{.source = packet.destination,
                 .destination = packet.source,
                 .protocol = IPPROTO_ICMP,
                 .payload = packet.payload};
  reply.payload[0] = ICMP_ECHOREPLY;
  send(reply);
}

void FlowNode::complain(const IpPacket& packet, std::uint8_t type, std::uint8_t code) {
  // An error never causes another.
  if (packet.protocol == IPPROTO_ICMP && packet.payload[0] != ICMP_ECHO) return;
  const bool is_local = packet.destination.is_loopback();
  send({.source = is_local ? packet.destination : network_.grid()[id_].address,
        .destination = packet.source,
        .protocol = IPPROTO_ICMP,
        .payload = std::string(bytes_of(icmphdr{type, code})) +
                   with_ip_header(packet).substr(0, sizeof(iphdr) + 8)});
}

}  // namespace vgrid::flow
