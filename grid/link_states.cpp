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
    specs_.push_back({link.spec.way(true), link.spec.way(false)});
    if (!link.spec.up) reroute(id);
  }
}

bool LinkStates::carries(LinkId id) const {
  return (*this)[{id, true}].up && !node_down_[index(grid_[id].a)] && !node_down_[index(grid_[id].b)];
}

BitRate LinkStates::capacity(Hop hop) const {
  const auto load = loads_.find(hop);
  if (load == loads_.end()) return (*this)[hop].bandwidth;
  const auto whole = static_cast<double>((*this)[hop].bandwidth.per_second);
  return {static_cast<std::uint64_t>(std::ceil(std::max(whole - load->second, whole * kLeastShare)))};
}

Bytes LinkStates::mtu(LinkId id) const {
  Bytes least = grid_[id].spec.mtu.value_or(kLargestMtu);
  for (const NodeId end : {grid_[id].a, grid_[id].b}) {
    if (const auto host = grid_[end].host) least = std::min(least, grid_.mtu_of(*host));
  }
  return least;
}

std::optional<Hop> LinkStates::next_hop(NodeId from, NodeId to, std::uint64_t flow) {
  const auto link =
      has_one_link(from) && from != to ? routes_.only_link(from) : routes_.next_link(from, to, flow);
  return link ? std::optional(Hop{*link, grid_[*link].a == from}) : std::nullopt;
}

std::optional<Hop> LinkStates::backplane_after(Hop hop) const {
  const auto backplane = routes_.backplane(end_of(hop));
  return backplane && backplane != hop.link ? std::optional(Hop{*backplane, true}) : std::nullopt;
}

std::vector<Hop> LinkStates::path(NodeId from, NodeId to, std::uint64_t flow) {
  std::vector<Hop> hops;
  for (const LinkId link : routes_.path(from, to, flow))
    from = end_of(hops.emplace_back(Hop{link, grid_[link].a == from}));
  return hops;
}

std::vector<Hop> LinkStates::flood(NodeId at, std::optional<LinkId> came_by) {
  if (const auto host = grid_[at].host)
    return came_by ? std::vector<Hop>() : std::vector{Hop{grid_[*host].lan, true}};
  const Site& site = grid_[grid_[at].site.value()];
  if (!lan_links_.contains(at)) {
    for (const HostId host : site.hosts) {
      if (grid_[grid_[host].lan].b == at) lan_links_[at].push_back(grid_[host].lan);
    }
  }
  std::vector<Hop> hops;
  for (const LinkId link : lan_links_[at]) hops.push_back({link, false});
  for (const LinkId id : routes_.links_at(at)) {
    const Link& link = grid_[id];
    if (link.kind == Link::Kind::fabric &&
        (routes_.next_link(link.a, site.node) == id || routes_.next_link(link.b, site.node) == id))
      hops.push_back({id, link.a == at});
  }
  std::erase_if(hops, [&](Hop hop) { return hop.link == came_by || !carries(hop.link); });
  return hops;
}

Bytes LinkStates::path_mtu(NodeId from, NodeId to, std::uint64_t flow) {
  Bytes least = kLargestMtu;
  for (const NodeId end : {from, to}) {
    if (const auto host = grid_[end].host) least = std::min(least, grid_.mtu_of(*host));
  }
  for (const LinkId link : routes_.path(from, to, flow)) least = std::min(least, mtu(link));
  return least;
}

void LinkStates::mark_host(NodeId host, bool is_up, std::set<LinkId>& changed) {
  node_down_[index(host)] = !is_up;
  for (const LinkId id : routes_.links_at(host)) changed.insert(id);
}

std::set<LinkId> LinkStates::set_host_up(NodeId host, bool is_up) {
  std::set<LinkId> changed;
  mark_host(host, is_up, changed);
  for (const LinkId id : changed) reroute(id);
  spread_traffic(changed);
  return changed;
}

void LinkStates::reroute(LinkId id) {
  if (!carries(id)) {
    ++failures_[index(id)];
    has_had_failure_ = true;
  }
  const auto& [forth, back] = specs_[index(id)];
  routes_.set_latency(id,
                      carries(id) ? std::optional(std::array{forth.latency, back.latency}) : std::nullopt);
}

std::set<LinkId> LinkStates::apply(const Timeline::Step& step) {
  std::set<LinkId> changed;
  if (step.traffic && step.begins) traffic_.insert(step.traffic);
  if (step.traffic && !step.begins) traffic_.erase(step.traffic);
  if (const Change* change = step.change) {
    for (const LinkId id : step.targets->links) {
      for (const bool from_a : {true, false}) change->apply_to(specs_[index(id)][from_a ? 0 : 1], from_a);
      changed.insert(id);
    }
    for (const HostId host : step.targets->hosts) {
      if (change->up) mark_host(grid_[host].node, *change->up, changed);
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
    const Flow flow{0, {grid_[traffic->from].address}, {grid_[traffic->to].address}};
    streams.emplace_back(traffic->rate.per_second, path(traffic->from, traffic->to, flow.hash()));
    longest = std::max(longest, streams.back().second.size());
  }
  std::map<Hop, double> offered;
  for (std::size_t round = 0; round < longest; ++round) {
    auto before = std::exchange(offered, {});
    for (auto [rate, hops] : streams) {
      for (const Hop hop : hops) {
        if (!carries(hop.link)) break;
        offered[hop] += rate;
        const auto room = static_cast<double>((*this)[hop].bandwidth.per_second);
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
