// One link in ns-3: two point-to-point devices with their queues, and the channel between them.
#pragma once

#include <ns3/point-to-point-channel.h>
#include <ns3/point-to-point-net-device.h>

#include <array>

#include "core/random.h"
#include "netsim/network.h"
#include "netsim/packet/egress_queue.h"
#include "netsim/packet/tap.h"

namespace vgrid::packet {

class Wire : public ns3::PointToPointChannel {
 public:
  /// A frame's way over the link.
  struct Passage {
    LinkId link;
    std::uint32_t to_end;
    /// The link's, when the frame left. What is on its way when the link fails never arrives.
    std::uint32_t failures;
  };

  /// A `tap` sees the packets at the link's first end.
  Wire(Network& network, LinkId id, Tap* tap);

  /// Takes on the link's present state.
  void refresh();

  ns3::Ptr<ns3::PointToPointNetDevice> device_at(NodeId node) const { return end_at(node).device; }
  const LinkSpec& spec() const { return network_.links()[id_]; }
  Bytes mtu() const { return mtu_; }
  /// What background traffic leaves for `node` to send at.
  BitRate rate_from(NodeId node) const { return end_at(node).rate; }
  /// What waits to leave `node` by this link.
  Bytes queued_at(NodeId node) const { return end_at(node).queue->on_wire(); }

  bool TransmitStart(ns3::Ptr<const ns3::Packet> packet, ns3::Ptr<ns3::PointToPointNetDevice> source,
                     ns3::Time sending) override;
  void arrive(const Passage& passage, const ns3::Ptr<ns3::Packet>& frame);

 private:
  struct End {
    NodeId node;
    RandomStream random;
    ns3::Ptr<ns3::PointToPointNetDevice> device;
    ns3::Ptr<EgressQueue> queue;
    BitRate rate;
    Duration gap{};
    Instant last_segment_arrives{};
  };

  const End& end_at(NodeId node) const { return ends_[node == ends_[0].node ? 0 : 1]; }
  Instant arrival_of(const ns3::Packet& frame, End& from, Instant sent) const;
  void DoDispose() override;

  Network& network_;
  LinkId id_;
  Tap* tap_;
  Bytes mtu_;
  std::array<End, 2> ends_;
};

}  // namespace vgrid::packet
