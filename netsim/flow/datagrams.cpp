#include "netsim/flow/datagrams.h"

#include <netinet/ip_icmp.h>

#include <cmath>

#include "netsim/flow/flow_node.h"

namespace vgrid::flow {

void Datagrams::send(const IpPacket& packet, NodeId from) {
  const auto to = network_.node_at(packet.destination, from);
  if (!to) return;
  if (*to == from) {
    EventQueue& events = network_.events();
    events.schedule(events.now(), owner_of(from),
                    [this, packet, from] { network_.node(from).receive(packet); });
    return;
  }
  const std::uint64_t room = (network_.path_mtu(from, packet.destination).count - sizeof(iphdr)) / 8 * 8;
  forward({packet, *to, std::max<std::uint64_t>((packet.payload.size() + room - 1) / room, 1)}, from);
}

void Datagrams::forward(Datagram datagram, NodeId at) {
  const auto hop = network_.links().next_hop(at, datagram.to);
  if (!hop) return;
  Channel& channel = network_.channels()[*hop];
  const Instant now = network_.events().now();
  for (; !channel.waiting.empty() && channel.waiting.front().leaves <= now; channel.waiting.pop_front())
    channel.waiting_size.count -= channel.waiting.front().size.count;
  const Bytes size{datagram.packet.payload.size() + datagram.fragments * sizeof(iphdr)};
  const bool fits =
      channel.waiting.empty() || channel.waiting_size.count + size.count <= channel.spec.queue_size().count;
  if (!channel.carries || !fits) {
    channel.record.add_drops(1);
    return;
  }

  const Duration sending = channel.rate.time_for({size.count + datagram.fragments * kFrameOverhead.count});
  channel.waiting.push_back({std::max(channel.free_at, now), size});
  channel.waiting_size.count += size.count;
  channel.free_at = later(channel.waiting.back().leaves, sending);
  network_.channels().charge(channel, sending);
  const LinkSpec& link = channel.spec;
  if (link.loss > 0 && channel.random.fraction() >= std::pow(1 - link.loss, datagram.fragments)) {
    channel.record.add_drops(1);
    return;
  }
  const Duration delay = link.jitter > 0s ? link.delay(channel.random.fraction()) : link.latency;
  const NodeId next = network_.links().end_of(*hop);
  const Instant arrival = later(channel.free_at, delay);
  DatagramMail mail{std::move(datagram), *hop, now};
  if (network_.is_here(next)) {
    network_.pass(at, next, arrival, [this, mail = std::move(mail)]() mutable { land(std::move(mail)); });
  } else {
    network_.outbox().post(at, next, arrival, pack_mail(std::move(mail)));
  }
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
    forward(std::move(datagram), at);
  }
}

Duration Datagrams::backlog(NodeId from, Ipv4 destination, Bytes allowance) {
  const auto to = network_.node_at(destination, from);
  const auto hop = to ? network_.links().next_hop(from, *to) : std::nullopt;
  if (!hop) return {};
  const Channel& channel = network_.channels()[*hop];
  allowance = std::min(allowance, Bytes{channel.spec.queue_size().count / 2});
  return std::max(channel.free_at - network_.events().now() - channel.rate.time_for(allowance), 0ns);
}

}  // namespace vgrid::flow
