#include "grid/import/simgrid/routing.h"

#include <algorithm>
#include <cmath>
#include <queue>

namespace vgrid::importer {

Duration vivaldi_distance(const Platform::Point& one, const Platform::Point& other) {
  if (!one.coordinates || !other.coordinates) return 0s;
  const std::array<double, 3>& here = *one.coordinates;
  const std::array<double, 3>& there = *other.coordinates;
  return scaled(1ms, std::hypot(here[0] - there[0], here[1] - there[1]));
}

Duration vivaldi_height(const Platform::Point& point) {
  return point.coordinates ? scaled(1ms, std::abs((*point.coordinates)[2])) : 0s;
}

std::optional<Figures> SimGridRouting::between(std::size_t from, std::size_t to) {
  steps_left_ = 2000;
  Figures total;
  return travel(from, to, total) ? std::optional(total) : std::nullopt;
}

/// From the point itself out to the platform.
std::vector<std::size_t> SimGridRouting::ancestry(std::size_t point) const {
  std::vector<std::size_t> line{point};
  while (line.back() != 0) line.push_back(platform_.zones[platform_.points[line.back()].zone].point);
  return line;
}

bool SimGridRouting::travel(std::size_t from, std::size_t to, Figures& total) {
  if (from == to) return true;
  if (--steps_left_ < 0) return false;
  std::vector<std::size_t> sources = ancestry(from);
  std::vector<std::size_t> targets = ancestry(to);
  while (sources.back() == targets.back()) {
    sources.pop_back();
    targets.pop_back();
  }
  const Platform::Zone& zone = platform_.zones[platform_.points[sources.back()].zone];
  Legs way;
  for (const std::size_t source : sources) {
    for (const std::size_t target : targets) {
      const auto bypass = zone.bypasses.find({source, target});
      if (way.empty() && bypass != zone.bypasses.end()) way = {&bypass->second};
    }
  }
  using Routing = Platform::Zone::Routing;
  if (way.empty() && zone.routing == Routing::star && sources.size() + targets.size() == 2) {
    total = in_series(total, across_star(zone, from, to));
    return true;
  }
  const Platform::Point& source = platform_.points[sources.back()];
  const Platform::Point& target = platform_.points[targets.back()];
  if (way.empty() && zone.routing == Routing::vivaldi && source.coordinates && target.coordinates) {
    total = in_series(total, across_star(zone, sources.back(), targets.back()));
    total = in_series(total,
                      {vivaldi_height(source) + vivaldi_distance(source, target) + vivaldi_height(target)});
    return travel(from, source.gateway.value_or(from), total) &&
           travel(target.gateway.value_or(to), to, total);
  }
  if (way.empty()) way = legs(zone, sources.back(), targets.back());
  for (const Platform::Route* leg : way) {
    if (!travel(from, leg->from, total)) return false;
    total = in_series(total, platform_.figures_of(leg->links));
    from = leg->to;
  }
  return !way.empty() && travel(from, to, total);
}

Figures SimGridRouting::across_star(const Platform::Zone& zone, std::size_t from, std::size_t to) const {
  const Platform::Point& source = platform_.points[from];
  const Platform::Point& target = platform_.points[to];
  std::vector<std::size_t> links;
  if (source.spoke) links.push_back((*source.spoke)[0]);
  if (target.spoke) {
    const std::size_t down = (*target.spoke)[1];
    if (links.empty() || links[0] != down || platform_.links[down].one_for_each_host) links.push_back(down);
  }
  if (zone.backbone && !links.empty()) links.push_back(*zone.backbone);
  return platform_.figures_of(links);
}

SimGridRouting::Legs SimGridRouting::legs(const Platform::Zone& zone, std::size_t from, std::size_t to) {
  if (!zone.chains_routes()) {
    const auto route = zone.routes.find({from, to});
    return route == zone.routes.end() ? Legs{} : Legs{&route->second};
  }
  const Predecessors& before = fewest_links_from(zone, from);
  Legs way;
  for (; to != from && before.contains(to); to = before.at(to))
    way.push_back(&zone.routes.at({before.at(to), to}));
  std::ranges::reverse(way);
  return way;
}

// Among chains of as many links, Floyd's algorithm keeps the one whose last-declared stop was declared first,
// and Dijkstra's the one that it finds first, visiting members in the order in which the routes name them.
const SimGridRouting::Predecessors& SimGridRouting::fewest_links_from(const Platform::Zone& zone,
                                                                      std::size_t source) {
  const auto [entry, fresh] = predecessors_.try_emplace(source);
  Predecessors& before = entry->second;
  if (!fresh) return before;
  struct Step {
    std::size_t links;
    std::size_t rank;
    std::size_t member;
    std::size_t found;
    std::size_t previous;
    auto operator<=>(const Step&) const = default;
  };
  std::priority_queue<Step, std::vector<Step>, std::greater<>> steps;
  steps.push({0, 0, source, 0, source});
  while (!steps.empty()) {
    const Step step = steps.top();
    steps.pop();
    if (!before.emplace(step.member, step.previous).second) continue;
    const bool floyd = zone.routing == Platform::Zone::Routing::floyd;
    const std::size_t highest_stop = step.member == source ? 0 : std::max(step.rank, step.member);
    for (auto route = zone.routes.lower_bound({step.member, 0});
         route != zone.routes.end() && route->first.first == step.member; ++route) {
      if (before.contains(route->first.second)) continue;
      steps.push({step.links + route->second.links.size(),
                  floyd ? highest_stop : zone.mentions.at(route->first.second), route->first.second,
                  before.size(), step.member});
    }
  }
  return before;
}

}  // namespace vgrid::importer
