#include "netsim/network.h"

#include <algorithm>

#include "netsim/flow/flow_network.h"
#include "netsim/packet/fabric.h"

namespace vgrid {

std::unique_ptr<Network> Network::make(const Experiment& experiment, EventQueue& events,
                                       const Settings& settings) {
  if (experiment.network == NetworkModel::flow)
    return std::make_unique<flow::FlowNetwork>(experiment, events, settings);
  return std::make_unique<packet::Fabric>(experiment, events, settings);
}

Network::Network(const Experiment& experiment, EventQueue& events, const Settings& settings)
    : seed_(experiment.seed),
      events_(events),
      directory_(experiment.grid),
      links_(experiment.grid),
      outbox_(events, settings.share),
      detail_(settings.detail),
      has_trains_(settings.has_trains) {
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
  const std::set<LinkId> changed = links_.apply(step);
  follow(changed);
  for (const LinkId link : changed) {
    for (const Hop hop : {Hop{link, true}, Hop{link, false}}) {
      if (meters_.contains(hop) || links_.capacity(hop) < links_[link].bandwidth) tell_meter(hop, meter(hop));
    }
  }
  if (!step.change || step.change->up != false) return;
  for (const HostId host : step.targets->hosts) silence(grid()[host].node);
}

LinkMeter& Network::meter(Hop hop) {
  const auto [entry, is_new] = meters_.try_emplace(hop, events_, detail_);
  if (is_new) tell_meter(hop, entry->second);
  return entry->second;
}

// Every worker knows the background traffic, and the one at the sending end records it.
void Network::tell_meter(Hop hop, LinkMeter& meter) const {
  const LinkSpec& spec = links_[hop.link];
  const bool counts = is_here(links_.end_of({hop.link, !hop.from_a})) && links_.carries(hop.link);
  meter.set_link(spec.bandwidth, {counts ? spec.bandwidth.per_second - links_.capacity(hop).per_second : 0},
                 spec.queue_size());
}

void Network::flush(Recorder& recorder) const {
  for (const auto& [hop, meter] : meters_)
    recorder.measured(LinkRecord{hop.link, hop.from_a, outbox_.share().worker, meter.spans()});
}

Bytes Network::path_mtu(NodeId from, Ipv4 destination) {
  constexpr Bytes kLoopbackMtu{65535};
  const NodeId to = node_at(destination, from).value();
  return to == from ? kLoopbackMtu : links_.path_mtu(from, to);
}

}  // namespace vgrid
