#include "netsim/flow/datagrams.h"

#include <netinet/ip_icmp.h>

#include <cmath>

#include "netsim/flow/flow_node.h"

namespace vgrid::flow {

Instant Datagrams::send(const IpPacket& packet, NodeId from) {
  const auto to = network_.node_at(packet.destination, from);
  if (!to) return network_.events().now();
  const std::uint64_t room = (network_.path_mtu(from, packet.destination).count - sizeof(iphdr)) / 8 * 8;
  return forward({packet, *to, std::max<std::uint64_t>((packet.payload.size() + room - 1) / room, 1)}, from,
                 true);
}

// A node's own sockets wait for its link, so their packets always fit.
Instant Datagrams::forward(Datagram datagram, NodeId at, bool is_own) {
  const Instant now = network_.events().now();
  const auto hop = network_.links().next_hop(at, datagram.to);
  if (!hop) return now;
  Channel& channel = network_.channels()[*hop];
  const LinkSpec& link = channel.spec;
  for (; !channel.waiting.empty() && channel.waiting.front().leaves <= now; channel.waiting.pop_front())
    channel.waiting_size.count -= channel.waiting.front().size.count;
  const Bytes size{datagram.packet.payload.size() + datagram.fragments * sizeof(iphdr)};
  const Bytes limit = link.qdisc == Qdisc::red ? link.red_threshold() : link.queue_size();
  const bool fits =
      is_own || channel.waiting.empty() || channel.waiting_size.count + size.count <= limit.count;
  if (!channel.carries || !fits) {
    channel.record.add_drops(1);
    return now;
  }

  const Duration sending = channel.rate.time_for({size.count + datagram.fragments * kFrameOverhead.count});
  channel.waiting.push_back({std::max(channel.free_at, now), size});
  channel.waiting_size.count += size.count;
  channel.free_at = later(channel.waiting.back().leaves, sending);
  network_.channels().charge(channel, sending);
  const Instant departure = channel.last_datagram_clears =
      std::max(later(channel.free_at, channel.queueing()), channel.last_datagram_clears);
  if (link.loss > 0 && channel.random.fraction() >= std::pow(1 - link.loss, datagram.fragments)) {
    channel.record.add_drops(1);
    return departure;
  }
  const Duration delay = link.jitter > 0s ? link.delay(channel.random.fraction()) : link.latency;
  const NodeId next = network_.links().end_of(*hop);
  const Instant arrival = later(departure, delay);
  DatagramMail mail{std::move(datagram), *hop, now};
  if (network_.is_here(next)) {
    network_.pass(at, next, arrival, [this, mail = std::move(mail)]() mutable { land(std::move(mail)); });
  } else {
    network_.outbox().post(at, next, arrival, pack_mail(std::move(mail)));
  }
  return departure;
}

void Datagrams::land(DatagramMail mail) {
  if (network_.channels()[mail.hop].failed_at < mail.sent)
    arrive(std::move(mail.datagram), network_.links().end_of(mail.hop));
}

void Datagrams::arrive(Datagram datagram, NodeId at) {
  if (at == datagram.to) {
    network_.node(at).receive(datagram.packet);
  } else if (datagram.packet.time_to_live <= 1) {
    network_.node(at).complain(datagram.packet, ICMP_TIME_EXCEEDED, ICMP_EXC_TTL);
  } else {
    --datagram.packet.time_to_live;
    forward(std::move(datagram), at, false);
  }
}

}  // namespace vgrid::flow
