// One link: a device and an Egress at each end, and between them the delay, the jitter and the losses.
#pragma once

#include <ns3/point-to-point-net-device.h>

#include <array>

#include "core/random.h"
#include "netsim/network.h"
#include "netsim/packet/egress.h"
#include "netsim/packet/tap.h"

namespace vgrid::packet {

/// The interface that ns-3's IP sends through. ns-3's own device would send each packet whole before the
/// next, which is wrong for a train, so this one passes them all on.
class Device : public ns3::PointToPointNetDevice {
 public:
  bool Send(ns3::Ptr<ns3::Packet> packet, const ns3::Address&, std::uint16_t) override {
    on_send(*packet);
    return true;
  }

  std::function<void(const ns3::Packet&)> on_send;
  std::function<void(const Train::Ptr&)> on_arrival;
};

class Wire {
 public:
  /// A train's way over the link.
  struct Passage {
    LinkId link;
    std::uint32_t to_end;
    /// The link's, when the train left. What is on its way when the link fails never arrives.
    std::uint32_t failures;
  };

  /// A `tap` sees the packets at the link's first end.
  Wire(Network& network, LinkId id, Tap* tap);
  Wire(const Wire&) = delete;

  /// Takes on the link's present state.
  void refresh();

  ns3::Ptr<Device> device_at(NodeId node) const { return end_at(node).device; }
  Egress& egress_at(NodeId node) const { return *end_at(node).egress; }
  Bytes mtu() const { return mtu_; }

  void arrive(const Passage& passage, const Train::Ptr& train);

 private:
  struct End {
    NodeId node;
    RandomStream random;
    ns3::Ptr<Device> device;
    std::unique_ptr<Egress> egress;
    Instant last_segment_arrives{};
  };

  const LinkSpec& spec() const { return network_.links()[id_]; }
  const End& end_at(NodeId node) const { return ends_[node == ends_[0].node ? 0 : 1]; }
  void depart(std::uint32_t from, const Train& train, Train::Parts parts);
  Instant arrival_of(const Train& train, End& from, Instant sent) const;
  void capture(const Train::Ptr& train) const;

  Network& network_;
  LinkId id_;
  Tap* tap_;
  Bytes mtu_;
  std::array<End, 2> ends_;
};

}  // namespace vgrid::packet
