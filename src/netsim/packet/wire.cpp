#include "netsim/packet/wire.h"

#include <ns3/drop-tail-queue.h>

#include "netsim/packet/simulator.h"

namespace vgrid::packet {
namespace {

/// What ns-3's device adds to each IP packet. The rest of Ethernet's overhead is a gap between packets.
constexpr std::uint64_t kPppHeader = 2;

}  // namespace

Wire::Wire(const vgrid::Link& link, std::uint64_t seed, EventQueue& events)
    : link_(link),
      events_(events),
      gap_(link.spec.bandwidth.time_for({kFrameOverhead.count - kPppHeader})),
      ends_{End{link.a, {seed, "loss from a " + link.name}},
            End{link.b, {seed, "loss from b " + link.name}}} {
  const std::uint64_t room = link.spec.queue.count + link.spec.queue.count / kMtu.count * kPppHeader;
  for (End& end : ends_) {
    const auto queue = ns3::CreateObject<ns3::DropTailQueue<ns3::Packet>>();
    queue->SetMaxSize({ns3::BYTES, static_cast<std::uint32_t>(std::min<std::uint64_t>(room, INT32_MAX))});
    end.device = ns3::CreateObject<ns3::PointToPointNetDevice>();
    end.device->SetQueue(queue);
    end.device->SetMtu(kMtu.count);
    end.device->SetDataRate(link.spec.bandwidth.per_second);
    end.device->SetInterframeGap(to_ns3(gap_));
  }
}

Bytes Wire::queued_at(NodeId node) const {
  const auto queue = end_at(node).device->GetQueue();
  return {queue->GetNBytes() + queue->GetNPackets() * (kFrameOverhead.count - kPppHeader)};
}

bool Wire::TransmitStart(ns3::Ptr<const ns3::Packet> packet, ns3::Ptr<ns3::PointToPointNetDevice> source,
                         ns3::Time sending) {
  const std::size_t from = source == ends_[0].device ? 0 : 1;
  if (link_.spec.loss > 0 && ends_[from].losses.fraction() < link_.spec.loss) return true;
  const End& to = ends_[1 - from];
  events_.schedule(later(events_.now(), from_ns3(sending) + gap_ + link_.spec.latency), owner_of(to.node),
                   [device = to.device, copy = packet->Copy()] { device->Receive(copy); });
  return true;
}

void Wire::DoDispose() {
  for (End& end : ends_) end.device = nullptr;
  PointToPointChannel::DoDispose();
}

}  // namespace vgrid::packet
