#include "grid/link_states.h"

#include <cmath>

namespace vgrid {
namespace {

/// Packets still slip through a queue that others keep full.
constexpr double kLeastShare = 0.01;

}  // namespace

LinkStates::LinkStates(const Grid& grid)
    : grid_(grid), routes_(grid), node_down_(grid.nodes.size()), failures_(grid.links.size()) {
  specs_.reserve(grid.links.size());
  for (const Link& link : grid.links) {
    const auto id = next_id<LinkId>(specs_);
    specs_.push_back(link.spec);
    if (!link.spec.up) reroute(id);
  }
}

bool LinkStates::carries(LinkId id) const {
  return (*this)[id].up && !node_down_[index(grid_[id].a)] && !node_down_[index(grid_[id].b)];
}

BitRate LinkStates::capacity(Hop hop) const {
  const auto load = loads_.find(hop);
  if (load == loads_.end()) return (*this)[hop.link].bandwidth;
  const auto whole = static_cast<double>((*this)[hop.link].bandwidth.per_second);
  return {static_cast<std::uint64_t>(std::ceil(std::max(whole - load->second, whole * kLeastShare)))};
}

std::optional<Hop> LinkStates::next_hop(NodeId from, NodeId to) {
  const auto link = routes_.next_link(from, to);
  return link ? std::optional(Hop{*link, grid_[*link].a == from}) : std::nullopt;
}

std::vector<Hop> LinkStates::path(NodeId from, NodeId to) {
  std::vector<Hop> hops;
  while (const auto hop = next_hop(from, to)) from = end_of(hops.emplace_back(*hop));
  return hops;
}

Bytes LinkStates::path_mtu(NodeId from, NodeId to) {
  Bytes least = kLargestMtu;
  for (const NodeId end : {from, to}) {
    if (const auto host = grid_[end].host) least = std::min(least, grid_.mtu_of(*host));
  }
  for (const Hop hop : path(from, to)) least = std::min(least, (*this)[hop.link].mtu.value_or(least));
  return least;
}

void LinkStates::reroute(LinkId id) {
  if (!carries(id)) {
    ++failures_[index(id)];
    has_had_failure_ = true;
  }
  routes_.set_latency(id, carries(id) ? std::optional((*this)[id].latency) : std::nullopt);
}

std::set<LinkId> LinkStates::apply(const Timeline::Step& step) {
  std::set<LinkId> changed;
  if (step.traffic && step.begins) traffic_.insert(step.traffic);
  if (step.traffic && !step.begins) traffic_.erase(step.traffic);
  if (const Change* change = step.change) {
    for (const LinkId id : step.targets->links) {
      LinkSpec& link = specs_[index(id)];
      link.bandwidth = change->bandwidth.value_or(link.bandwidth);
      link.latency = change->latency.value_or(link.latency);
      link.jitter = change->jitter.value_or(link.jitter);
      link.loss = change->loss.value_or(link.loss);
      link.up = change->up.value_or(link.up);
      changed.insert(id);
    }
    for (const HostId host : step.targets->hosts) {
      if (!change->up) break;
      node_down_[index(grid_[host].node)] = !*change->up;
      for (const LinkId id : routes_.links_at(grid_[host].node)) changed.insert(id);
    }
  }
  for (const LinkId id : changed) reroute(id);
  if (step.traffic || !changed.empty()) spread_traffic(changed);
  return changed;
}

// Traffic that a link cannot carry does not load the links after it. That thinning is worked out again until
// it has had time to pass along the longest path.
void LinkStates::spread_traffic(std::set<LinkId>& changed) {
  std::vector<std::pair<double, std::vector<Hop>>> streams;
  std::size_t longest = 0;
  for (const Traffic* traffic : traffic_) {
    streams.emplace_back(traffic->rate.per_second, path(traffic->from, traffic->to));
    longest = std::max(longest, streams.back().second.size());
  }
  std::map<Hop, double> offered;
  for (std::size_t round = 0; round < longest; ++round) {
    auto before = std::exchange(offered, {});
    for (auto [rate, hops] : streams) {
      for (const Hop hop : hops) {
        if (!carries(hop.link)) break;
        offered[hop] += rate;
        const auto room = static_cast<double>((*this)[hop.link].bandwidth.per_second);
        if (const auto load = before.find(hop); load != before.end() && load->second > room)
          rate *= room / load->second;
      }
    }
    if (offered == before) break;
  }
  std::vector<std::pair<Hop, double>> different;
  std::ranges::set_symmetric_difference(loads_, offered, std::back_inserter(different));
  for (const auto& [hop, load] : different) changed.insert(hop.link);
  loads_ = std::move(offered);
}

}  // namespace vgrid
