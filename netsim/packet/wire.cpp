#include "netsim/packet/wire.h"

#include <netinet/ip.h>

#include "core/bytes.h"
#include "netsim/packet/packet_bytes.h"
#include "netsim/packet/simulator.h"

namespace vgrid::packet {

Wire::Wire(Network& network, LinkId id, Tap* tap)
    : network_(network),
      id_(id),
      tap_(tap),
      mtu_(spec().mtu.value_or(kLargestMtu)),
      ends_{End{network.grid()[id].a, {network.seed(), "loss from a " + network.grid()[id].name}},
            End{network.grid()[id].b, {network.seed(), "loss from b " + network.grid()[id].name}}} {
  const Grid& grid = network.grid();
  for (const End& end : ends_) {
    if (const auto host = grid[end.node].host) mtu_ = std::min(mtu_, grid.mtu_of(*host));
  }
  for (End& end : ends_) {
    const std::uint64_t stream = stable_hash(grid[id].name + " from " + grid[end.node].name, network.seed());
    end.queue =
        ns3::CreateObject<EgressQueue>(grid[id].spec, stream, network.meter({id, &end == ends_.data()}));
    end.device = ns3::CreateObject<ns3::PointToPointNetDevice>();
    end.device->SetQueue(end.queue);
    end.device->SetMtu(mtu_.count);
  }
  refresh();
}

void Wire::refresh() {
  const bool carries = network_.links().carries(id_);
  for (End& end : ends_) {
    end.rate = network_.links().capacity({id_, &end == ends_.data()});
    end.gap = end.rate.time_for({kFrameOverhead.count - kPppHeader});
    end.device->SetDataRate(end.rate.per_second);
    end.device->SetInterframeGap(to_ns3(end.gap));
    end.queue->set_rate(end.rate);
    end.queue->set_limit(carries ? std::optional(spec().queue_size()) : std::nullopt);
  }
}

// Jitter does not reorder TCP's segments. Linux learns to live with that, and this TCP would take it for
// loss.
Instant Wire::arrival_of(const ns3::Packet& frame, End& from, Instant sent) const {
  if (spec().jitter == 0s) return later(sent, spec().latency);
  const Instant arrival = later(sent, spec().delay(from.random.fraction()));
  std::array<char, kPppHeader + offsetof(iphdr, protocol) + 1> start{};
  copy_start(frame, start);
  if (start.back() != IPPROTO_TCP) return arrival;
  return from.last_segment_arrives = std::max(arrival, from.last_segment_arrives);
}

bool Wire::TransmitStart(ns3::Ptr<const ns3::Packet> packet, ns3::Ptr<ns3::PointToPointNetDevice> source,
                         ns3::Time sending) {
  const std::uint32_t from = source == ends_[0].device ? 0 : 1;
  const Instant now = network_.events().now();
  if (tap_ && from == 0) tap_->write(now, *packet);
  if (spec().loss > 0 && ends_[from].random.fraction() < spec().loss) {
    network_.meter({id_, from == 0}).add_drops(1);
    return true;
  }
  const Instant arrival = arrival_of(*packet, ends_[from], later(now, from_ns3(sending) + ends_[from].gap));
  const Passage passage{id_, 1 - from, network_.links().failures(id_)};
  const NodeId to = ends_[passage.to_end].node;
  if (network_.is_here(to)) {
    network_.pass(ends_[from].node, to, arrival,
                  [this, passage, copy = packet->Copy()] { arrive(passage, copy); });
  } else {
    network_.outbox().post(ends_[from].node, to, arrival,
                           std::string(bytes_of(passage)) + content_of(*packet));
  }
  return true;
}

void Wire::arrive(const Passage& passage, const ns3::Ptr<ns3::Packet>& frame) {
  if (passage.failures != network_.links().failures(id_)) return;
  if (tap_ && passage.to_end == 0) tap_->write(network_.events().now(), *frame);
  ends_[passage.to_end].device->Receive(frame);
}

void Wire::DoDispose() {
  for (End& end : ends_) end.device = nullptr;
  PointToPointChannel::DoDispose();
}

}  // namespace vgrid::packet
