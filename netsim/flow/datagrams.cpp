#include "netsim/flow/datagrams.h"

#include <cmath>

#include "netsim/flow/flow_node.h"
#include "netsim/host/fragments.h"

namespace vgrid::flow {

// A node's own sockets wait for its link, so their packets always fit.
Instant Datagrams::send(Datagram datagram, Hop hop, bool is_own) {
  const Instant now = network_.events().now();
  datagram.mtu = std::min(datagram.mtu, network_.links().mtu(hop.link));
  const std::size_t fragments = fragment_count(datagram.packet, datagram.mtu);
  Channel& channel = network_.channels()[hop];
  const LinkSpec& link = channel.spec;
  for (; !channel.waiting.empty() && channel.waiting.front().leaves <= now; channel.waiting.pop_front())
    channel.waiting_size.count -= channel.waiting.front().size.count;
  const Bytes size = size_in_fragments(datagram.packet, datagram.mtu);
  const Bytes limit = link.qdisc == Qdisc::red ? link.red_threshold() : link.queue_size();
  const bool fits =
      is_own || channel.waiting.empty() || channel.waiting_size.count + size.count <= limit.count;
  if (!channel.carries || !fits) {
    channel.record.add_drops(1);
    return now;
  }

  const Duration sending = channel.rate.time_for({size.count + fragments * kFrameOverhead.count});
  channel.waiting.push_back({std::max(channel.free_at, now), size});
  channel.waiting_size.count += size.count;
  channel.free_at = later(channel.waiting.back().leaves, sending);
  network_.channels().charge(channel, sending);
  const Instant departure = channel.last_datagram_clears =
      std::max(later(channel.free_at, channel.queueing()), channel.last_datagram_clears);
  if (link.loss > 0 && channel.random.fraction() >= std::pow(1 - link.loss, fragments)) {
    channel.record.add_drops(1);
    return departure;
  }
  const Duration delay = link.jitter > 0s ? link.delay(channel.random.fraction()) : link.latency;
  const NodeId at = network_.links().end_of({hop.link, !hop.from_a});
  const NodeId next = network_.links().end_of(hop);
  const Instant arrival = later(departure, delay);
  DatagramMail mail{std::move(datagram), hop, now};
  if (network_.is_here(next)) {
    network_.pass(at, next, arrival, [this, mail = std::move(mail)]() mutable { land(std::move(mail)); });
  } else {
    network_.outbox().post(at, next, arrival, pack_mail(std::move(mail)));
  }
  return departure;
}

void Datagrams::land(DatagramMail mail) {
  auto& [datagram, hop, sent] = mail;
  if (network_.channels()[hop].failed_at >= sent) return;
  if (const auto backplane = network_.links().backplane_after(hop)) {
    send(std::move(datagram), *backplane, false);
    return;
  }
  FlowNode& node = network_.node(network_.links().end_of(hop));
  if (network_.is_flooded(datagram.packet.destination, node.id())) {
    for (const Hop onward : node.router().flood(datagram.packet, hop)) send(datagram, onward, false);
    if (network_.grid()[node.id()].host) node.receive(datagram.packet);
    return;
  }
  const Router::Decision decision =
      node.router().route(datagram.packet, std::min(datagram.mtu, datagram.packet.size()));
  if (decision.is_for_here) node.receive(datagram.packet);
  if (decision.onward) send(std::move(datagram), *decision.onward, false);
}

}  // namespace vgrid::flow
