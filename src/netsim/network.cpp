#include "netsim/network.h"

#include "netsim/flow/flow_network.h"
#include "netsim/packet/fabric.h"
#include "netsim/tcp/linux_rules.h"

namespace vgrid {

std::unique_ptr<Network> Network::make(const Experiment& experiment, EventQueue& events,
                                       const Captures& captures, const Share& share) {
  if (experiment.network == NetworkModel::flow)
    return std::make_unique<flow::FlowNetwork>(experiment, events, share);
  return std::make_unique<packet::Fabric>(experiment, events, captures, share);
}

void Network::apply(const Timeline::Step& step) {
  follow(links_.apply(step));
  if (!step.change || step.change->up != false) return;
  for (const HostId host : step.targets->hosts) silence(grid()[host].node);
}

Bytes Network::path_mtu(NodeId from, Ipv4 destination) {
  const NodeId to = node_at(destination, from).value();
  return to == from ? tcp::kLoopbackMtu : links_.path_mtu(from, to);
}

}  // namespace vgrid
