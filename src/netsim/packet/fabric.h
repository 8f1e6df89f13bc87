// The grid as ns-3 nodes and links. Each is built when a packet first needs it, so the parts of a grid
// that carry nothing cost nothing.
#pragma once

#include <ns3/ipv4-l3-protocol.h>
#include <ns3/ipv4-route.h>

#include "grid/directory.h"
#include "grid/routes.h"
#include "netsim/network.h"
#include "netsim/packet/simulator.h"
#include "netsim/packet/wire.h"

namespace vgrid::packet {

class IpNode;

class Fabric : public Network {
 public:
  Fabric(const Grid& grid, std::uint64_t seed, EventQueue& events);
  ~Fabric() override;

  Transport& transport(HostId host) override;

  const Grid& grid() const { return grid_; }
  EventQueue& events() { return events_; }
  /// The link by which `from` sends to `destination`; null if there is none.
  Wire* wire_towards(NodeId from, Ipv4 destination);

 private:
  IpNode& node(NodeId id);

  const Grid& grid_;
  std::uint64_t seed_;
  EventQueue& events_;
  Directory directory_;
  Routes routes_;
  SimulatorBinding simulator_;
  std::vector<ns3::Ptr<Wire>> wires_;
  std::vector<std::unique_ptr<IpNode>> nodes_;
};

}  // namespace vgrid::packet
