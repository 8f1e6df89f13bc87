// One link in ns-3: two point-to-point devices with their queues, and the channel between them.
#pragma once

#include <ns3/point-to-point-channel.h>
#include <ns3/point-to-point-net-device.h>

#include <array>

#include "core/event_queue.h"
#include "core/random.h"
#include "grid/experiment.h"

namespace vgrid::packet {

class Wire : public ns3::PointToPointChannel {
 public:
  Wire(const vgrid::Link& link, std::uint64_t seed, EventQueue& events);

  ns3::Ptr<ns3::PointToPointNetDevice> device_at(NodeId node) const { return end_at(node).device; }
  const LinkSpec& spec() const { return link_.spec; }
  /// What waits to leave `node` by this link.
  Bytes queued_at(NodeId node) const;

  bool TransmitStart(ns3::Ptr<const ns3::Packet> packet, ns3::Ptr<ns3::PointToPointNetDevice> source,
                     ns3::Time sending) override;

 private:
  struct End {
    NodeId node;
    RandomStream losses;
    ns3::Ptr<ns3::PointToPointNetDevice> device;
  };

  const End& end_at(NodeId node) const { return ends_[node == link_.a ? 0 : 1]; }
  void DoDispose() override;

  const vgrid::Link& link_;
  EventQueue& events_;
  Duration gap_;
  std::array<End, 2> ends_;
};

}  // namespace vgrid::packet
