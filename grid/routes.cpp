#include "grid/routes.h"

#include <queue>
#include <tuple>
#include <utility>

#include "core/bytes.h"
#include "core/random.h"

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
    latencies_.push_back({{link.spec.latency, link.spec.back ? link.spec.back->latency : link.spec.latency}});
    if (only_link_[index(link.a)] || link.kind == Link::Kind::backplane) continue;
    for (const NodeId end : {link.a, link.b}) {
      core_links_[core_index_[index(end)]].push_back(static_cast<LinkId>(i));
    }
  }
}

void Routes::set_latency(LinkId id, std::optional<BothWays<Duration>> latency) {
  if (only_link_[index(grid_[id].a)] || std::exchange(latencies_[index(id)], latency) == latency) return;
  trees_.clear();
  ++version_;
}

std::vector<LinkId> Routes::links_at(NodeId node) const {
  const auto only = only_link(node);
  return only ? std::vector{*only} : core_links_[core_index_[index(node)]];
}

std::optional<LinkId> Routes::backplane(NodeId node) const {
  const Node& at = grid_[node];
  return at.kind == Node::Kind::site ? grid_[at.site.value()].backplane : std::nullopt;
}

std::optional<LinkId> Routes::next_link(NodeId from, NodeId to, std::uint64_t flow) {
  if (from == to) return std::nullopt;
  if (const auto first = only_link(from)) {
    const NodeId beyond = grid_[*first].b;
    return beyond == to || next_link(beyond, to) ? first : std::nullopt;
  }
  if (from == in_core(to)) return only_link(to);
  const Tree& tree = tree_towards(in_core(to));
  const std::uint32_t at = core_index_[index(from)];
  const auto others = flow == kFirst ? tree.others.end() : tree.others.find(at);
  if (others == tree.others.end()) return tree.first[at];
  // If all nodes hashed alike, those further on would get only flows for which they make the same choice.
  const std::size_t choice =
      stable_hash(bytes_of(flow), grid_[from].address.bits) % (others->second.size() + 1);
  return choice == 0 ? tree.first[at] : others->second[choice - 1];
}

std::vector<LinkId> Routes::path(NodeId from, NodeId to, std::uint64_t flow) {
  std::vector<LinkId> links;
  while (const auto link = next_link(from, to, flow)) {
    links.push_back(*link);
    from = grid_[*link].across_from(from);
    if (const auto inner = backplane(from)) links.push_back(*inner);
  }
  return links;
}

// All good paths have the same number of hops, so they can be counted hop by hop.
double Routes::count_paths(NodeId from, NodeId to) {
  const Tree& tree = tree_towards(in_core(to));
  std::map<NodeId, double> counts{{in_core(from), 1}};
  while (!counts.empty() && !counts.contains(in_core(to))) {
    for (const auto& [node, count] : std::exchange(counts, {})) {
      const std::uint32_t at = core_index_[index(node)];
      std::vector<LinkId> links = tree.others.contains(at) ? tree.others.at(at) : std::vector<LinkId>();
      if (tree.first[at]) links.push_back(*tree.first[at]);
      for (const LinkId link : links) counts[grid_[link].across_from(node)] += count;
    }
  }
  return counts[in_core(to)];
}

const Routes::Tree& Routes::tree_towards(NodeId root) {
  const auto [entry, fresh] = trees_.try_emplace(root);
  Tree& tree = entry->second;
  if (!fresh) return tree;
  tree.first.resize(core_links_.size());

  using Cost = std::pair<Instant, int>;
  using Step = std::tuple<Cost, std::optional<LinkId>, NodeId>;
  constexpr Cost kUnreached{kNever, -1};
  std::priority_queue<Step, std::vector<Step>, std::greater<>> steps;
  std::vector<Cost> costs(core_links_.size(), kUnreached);
  steps.emplace(Cost{}, std::nullopt, root);
  while (!steps.empty()) {
    const auto [cost, by, node] = steps.top();
    steps.pop();
    const std::uint32_t at = core_index_[index(node)];
    if (costs[at] == cost) tree.others[at].push_back(by.value());
    if (costs[at] != kUnreached) continue;
    costs[at] = cost;
    tree.first[at] = by;
    Instant entered = cost.first;
    if (const auto inner = backplane(node)) {
      if (!latencies_[index(*inner)]) continue;
      entered = later(entered, latencies_[index(*inner)]->front());
    }
    for (const LinkId id : core_links_[at]) {
      const NodeId before = grid_[id].across_from(node);
      const auto& latency = latencies_[index(id)];
      if (latency && costs[core_index_[index(before)]] == kUnreached)
        steps.emplace(Cost{later(entered, (*latency)[grid_[id].a == before ? 0 : 1]), cost.second + 1}, id,
                      before);
    }
  }
  return tree;
}

}  // namespace vgrid
