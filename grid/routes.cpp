#include "grid/routes.h"

#include <queue>
#include <tuple>
#include <utility>

namespace vgrid {

Routes::Routes(const Grid& grid)
    : grid_(grid), only_link_(grid.nodes.size()), core_index_(grid.nodes.size()) {
  for (std::size_t i = 0; i < grid.links.size(); ++i) {
    if (grid.links[i].kind == Link::Kind::lan) only_link_[index(grid.links[i].a)] = static_cast<LinkId>(i);
  }
  for (const Link& link : grid.links) {
    if (link.kind == Link::Kind::declared)
      only_link_[index(link.a)] = only_link_[index(link.b)] = std::nullopt;
  }
  for (std::size_t i = 0; i < grid.nodes.size(); ++i) {
    if (only_link_[i]) continue;
    core_index_[i] = core_links_.size();
    core_links_.emplace_back();
  }
  for (std::size_t i = 0; i < grid.links.size(); ++i) {
    const Link& link = grid.links[i];
    latencies_.emplace_back(link.spec.latency);
    if (only_link_[index(link.a)]) continue;
    for (const NodeId end : {link.a, link.b}) {
      core_links_[core_index_[index(end)]].push_back(static_cast<LinkId>(i));
    }
  }
}

void Routes::set_latency(LinkId id, std::optional<Duration> latency) {
  if (only_link_[index(grid_[id].a)] || std::exchange(latencies_[index(id)], latency) == latency) return;
  trees_.clear();
  ++version_;
}

std::vector<LinkId> Routes::links_at(NodeId host) const {
  const auto only = only_link_[index(host)];
  return only ? std::vector{*only} : core_links_[core_index_[index(host)]];
}

std::optional<LinkId> Routes::next_link(NodeId from, NodeId to) {
  if (from == to) return std::nullopt;
  if (const auto first = only_link_[index(from)]) {
    const NodeId beyond = grid_[*first].b;
    return beyond == to || next_link(beyond, to) ? first : std::nullopt;
  }
  if (const auto last = only_link_[index(to)]) {
    to = grid_[*last].b;
    if (from == to) return last;
  }
  return tree_towards(to)[core_index_[index(from)]];
}

std::vector<LinkId> Routes::path(NodeId from, NodeId to) {
  std::vector<LinkId> links;
  while (const auto link = next_link(from, to)) {
    links.push_back(*link);
    from = grid_[*link].across_from(from);
  }
  return links;
}

const Routes::Tree& Routes::tree_towards(NodeId root) {
  const auto [entry, fresh] = trees_.try_emplace(root, core_links_.size());
  Tree& tree = entry->second;
  if (!fresh) return tree;

  using Step = std::tuple<Instant, int, std::optional<LinkId>, NodeId>;
  std::priority_queue<Step, std::vector<Step>, std::greater<>> steps;
  std::vector<bool> reached(core_links_.size());
  steps.emplace(Instant{}, 0, std::nullopt, root);
  while (!steps.empty()) {
    const auto [arrival, hops, by, node] = steps.top();
    steps.pop();
    const std::uint32_t at = core_index_[index(node)];
    if (reached[at]) continue;
    reached[at] = true;
    tree[at] = by;
    for (const LinkId id : core_links_[at]) {
      if (const auto latency = latencies_[index(id)])
        steps.emplace(later(arrival, *latency), hops + 1, id, grid_[id].across_from(node));
    }
  }
  return tree;
}

}  // namespace vgrid
