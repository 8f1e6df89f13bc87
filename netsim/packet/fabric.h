// The grid as ns-3 nodes and links. Each is built when a packet first needs it, so the parts of a grid
// that carry nothing cost nothing.
#pragma once

#include "netsim/network.h"
#include "netsim/packet/simulator.h"
#include "netsim/packet/wire.h"

namespace vgrid::packet {

class IpNode;

class Fabric : public Network {
 public:
  Fabric(const Experiment& experiment, EventQueue& events, const Settings& settings);
  ~Fabric() override;

  Transport& transport(HostId host) override;
  RawPort* raw_port(NodeId id) override;
  Egress& egress(Hop hop) { return wire(hop.link).egress(hop.from_a); }

 private:
  IpNode& node(NodeId id);
  Wire& wire(LinkId id);
  void receive_for_model(std::string bytes) override;
  void follow(const std::set<LinkId>& changed) override;
  void silence(NodeId id) override;

  SimulatorBinding simulator_;
  std::map<LinkId, Tap> taps_;
  std::vector<std::unique_ptr<Wire>> wires_;
  std::vector<std::unique_ptr<IpNode>> nodes_;
};

}  // namespace vgrid::packet
