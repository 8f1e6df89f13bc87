#include "netsim/network.h"

#include <algorithm>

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

Network::Network(const Experiment& experiment, EventQueue& events, const Share& share)
    : seed_(experiment.seed),
      events_(events),
      directory_(experiment.grid),
      links_(experiment.grid),
      border_(events, share) {
  for (const Site& site : experiment.grid.sites) {
    if (site.attachment) attached_.push_back(&site);
  }
  std::ranges::sort(attached_, {}, [](const Site* site) { return -site->attachment->addresses.prefix; });
}

std::optional<NodeId> Network::node_at(Ipv4 address, NodeId from) const {
  if (const auto node = address.is_loopback() ? from : directory_.at(address)) return node;
  for (const Site* site : attached_) {
    if (site->attachment->addresses.has(address)) return site->node;
  }
  return std::nullopt;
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
