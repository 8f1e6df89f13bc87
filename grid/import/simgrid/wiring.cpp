#include "grid/import/simgrid/wiring.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>
#include <utility>

#include "grid/disjoint_sets.h"
#include "grid/import/simgrid/routing.h"
#include "grid/import/simgrid/untangle.h"
#include "grid/limits.h"

namespace vgrid::importer {
namespace {

using PointPairs = std::set<std::pair<std::size_t, std::size_t>>;

constexpr std::size_t kMostForFullMesh = 256;

/// All pairs if they are few. Otherwise each point with its nearest in each of some directions (a Yao graph),
/// where the shortest path is close to the straight line.
PointPairs vivaldi_pairs(const std::vector<const Platform::Point*>& points) {
  constexpr std::size_t kMostLinks = 100'000;
  PointPairs pairs;
  const std::size_t directions = std::clamp<std::size_t>(kMostLinks / (points.size() + 1), 6, 32);
  for (std::size_t i = 0; i < points.size(); ++i) {
    std::map<long, std::pair<Duration, std::size_t>> nearest;
    for (std::size_t j = 0; j < points.size(); ++j) {
      const auto& here = points[i]->coordinates;
      const auto& there = points[j]->coordinates;
      if (i == j || !here || !there) continue;
      const Duration distance = vivaldi_distance(*points[i], *points[j]);
      const double turns =
          std::atan2((*there)[1] - (*here)[1], (*there)[0] - (*here)[0]) / (2 * std::numbers::pi);
      long direction =
          distance == 0s ? -1 : static_cast<long>((turns + 0.5) * static_cast<double>(directions));
      if (points.size() <= kMostForFullMesh) direction = static_cast<long>(j);
      auto& best = nearest.try_emplace(direction, distance, j).first->second;
      best = std::min(best, {distance, j});
    }
    for (const auto& [direction, best] : nearest) pairs.insert(std::minmax(i, best.second));
  }
  return pairs;
}

class Wirer {
 public:
  Wirer(const Platform& platform, Notes& notes)
      : platform_(platform), notes_(notes), links_(platform.links), twins_(links_.size()) {}

  Sketch wire() {
    for (const Platform::Point& point : platform_.points) sketch_.add(point.vertex);
    for (const Platform::Zone& zone : platform_.zones) {
      if (zone.routing == Platform::Zone::Routing::star) wire_star(zone);
      if (zone.routing == Platform::Zone::Routing::vivaldi) wire_plane(zone);
      wire_routes(zone);
    }
    for (const auto& [link, count] : times_drawn_) {
      if (count < 2 || links_[link].one_for_each_host) continue;
      notes_.add(
          "changed: some routes have a copy of their own, and do not contend as in SimGrid, of the links",
          shown(links_[link].id));
    }
    for (std::size_t link = 0; link < platform_.links.size(); ++link) {
      if (links_[link].id.empty() || times_drawn_.contains(link) || twins_.leader(link) != link) continue;
      notes_.add("dropped: links that no route here takes", shown(links_[link].id));
    }
    return std::move(sketch_);
  }

 private:
  void share_at(std::size_t vertex, std::size_t link) {
    if (links_[link].is_fat_pipe || links_[link].figures.bandwidth == kUnlimited) return;
    sketch_.vertices[vertex].kind = Vertex::Kind::site;
    sketch_.vertices[vertex].backplane = links_[link].figures.bandwidth;
  }

  Edge spoke_edge(std::size_t member, std::size_t middle) {
    const Platform::Point& point = platform_.points[member];
    if (!point.spoke) return {member, middle};
    const auto [up, down] = *point.spoke;
    for (const std::size_t link : std::set{up, down}) ++times_drawn_[link];
    Edge edge{member, middle, both_ways(links_[up].figures, links_[down].figures), links_[up].id};
    edge.set_bandwidths({{links_[up].figures.bandwidth, links_[down].figures.bandwidth}});
    return edge;
  }

  // A route crosses the backbone once, so each member is half of it away from the switch.
  void wire_star(const Platform::Zone& zone) {
    const Figures half = zone.backbone ? half_of(links_[*zone.backbone].figures) : Figures{};
    sketch_.vertices[zone.point].kind = Vertex::Kind::site;
    double offered = 0;
    for (const std::size_t member : zone.members) {
      if (platform_.points[member].inner_zone) continue;
      Edge& edge = sketch_.edges.emplace_back(spoke_edge(member, zone.point));
      if (platform_.points[member].spoke) offered += static_cast<double>(edge.figures.bandwidth.per_second);
      edge.figures = in_series(edge.figures, half);
      if (const auto ways = std::exchange(edge.bandwidths, std::nullopt))
        edge.set_bandwidths({{std::min((*ways)[0], half.bandwidth), std::min((*ways)[1], half.bandwidth)}});
    }
    if (!zone.backbone) return;
    ++times_drawn_[*zone.backbone];
    if (offered > static_cast<double>(half.bandwidth.per_second)) share_at(zone.point, *zone.backbone);
  }

  void wire_plane(const Platform::Zone& zone) {
    std::vector<const Platform::Point*> points;
    std::vector<std::size_t> feet;
    for (const std::size_t member : zone.members) {
      const Platform::Point& point = platform_.points[member];
      if (!point.coordinates) continue;
      const bool host = point.vertex.kind == Vertex::Kind::host;
      points.push_back(&point);
      feet.push_back(
          sketch_.add({host ? Vertex::Kind::site : Vertex::Kind::junction, point.vertex.label + "-site"}));
      Edge& edge = sketch_.edges.emplace_back(spoke_edge(point.gateway.value_or(member), feet.back()));
      edge.figures.latency += vivaldi_height(point);
    }
    // A zone with this many points is refused anyway, when the sketch is laid out.
    if (points.size() > limits::kSitesAndRouters) return;
    if (points.size() > kMostForFullMesh) {
      notes_.add(
          "changed: peers are too many to link each two, so paths pass through nearby ones and are longer, "
          "in",
          shown(platform_.points[zone.point].vertex.label));
    }
    for (const auto& [i, j] : vivaldi_pairs(points)) {
      sketch_.edges.push_back({feet[i], feet[j], {vivaldi_distance(*points[i], *points[j])}});
    }
  }

  /// Makes one full-duplex link of each two like links that serve opposite directions.
  void pair_links(const std::vector<std::size_t>& there, const std::vector<std::size_t>& back) {
    if (there.size() != back.size()) return;
    const std::set<std::size_t> forward(there.begin(), there.end());
    for (std::size_t i = 0; i < there.size(); ++i) {
      const std::size_t twin = back[back.size() - 1 - i];
      if (!forward.contains(twin) && links_[twin].figures == links_[there[i]].figures)
        twins_.unite(there[i], twin);
    }
  }

  /// One for each two hosts or routers with a route in either direction.
  std::vector<Strand> strands_of(const Platform::Zone& zone) {
    std::map<std::pair<std::size_t, std::size_t>, const Platform::Route*> routes;
    for (const Platform::RouteTable* table : {&zone.routes, &zone.bypasses}) {
      for (const auto& [members, route] : *table) {
        if (route.from != route.to) routes[{route.from, route.to}] = &route;
      }
    }
    for (const auto& [ends, route] : routes) {
      const auto back = routes.find({route->to, route->from});
      if (back != routes.end() && route->from < route->to && !route->implied && !back->second->implied) {
        pair_links(route->links, back->second->links);
      }
    }
    std::vector<Strand> strands;
    for (const auto& [ends, route] : routes) {
      const auto back = routes.find({route->to, route->from});
      const Platform::Route* other = back == routes.end() ? route : back->second;
      if (std::pair(other->implied, other->from) < std::pair(route->implied, route->from)) continue;
      Strand& strand = strands.emplace_back(Strand{route->from, route->to, route->links});
      for (std::size_t& link : strand.links) link = twins_.leader(link);
      const Figures there = platform_.figures_of(route->links);
      const Figures mean = both_ways(there, platform_.figures_of(other->links));
      if (mean == there) continue;
      for (const std::size_t link : std::set(route->links.begin(), route->links.end())) ++times_drawn_[link];
      for (const std::size_t link : other->links) times_drawn_.try_emplace(link, 1);
      strand.links = {links_.size()};
      links_.push_back({"", mean});
    }
    return strands;
  }

  void wire_routes(const Platform::Zone& zone) {
    std::vector<Strand> strands = strands_of(zone);
    std::vector<std::size_t> vertices;
    std::map<std::size_t, std::size_t> numbers;
    for (Strand& strand : strands) {
      for (std::size_t* end : {&strand.a, &strand.b}) {
        if (numbers.try_emplace(*end, vertices.size()).second) vertices.push_back(*end);
        *end = numbers[*end];
      }
    }
    Drawing drawing = untangle(strands, vertices.size(), zone.chains_routes(), links_);
    const std::string name = platform_.points[zone.point].vertex.label;
    while (vertices.size() < drawing.vertices)
      vertices.push_back(sketch_.add({Vertex::Kind::junction, name}));
    for (Edge& edge : drawing.edges) {
      edge.a = vertices[edge.a];
      edge.b = vertices[edge.b];
      sketch_.edges.push_back(std::move(edge));
    }
    for (const std::size_t link : drawing.drawn_links) ++times_drawn_[link];
    for (const auto& [link, vertex] : drawing.hubs) share_at(vertices[vertex], link);
  }

  const Platform& platform_;
  Notes& notes_;
  Sketch sketch_;
  /// The platform's, and then one for each route that differs from its way back.
  std::vector<Platform::Link> links_;
  DisjointSets twins_;
  std::map<std::size_t, std::size_t> times_drawn_;
};

}  // namespace

Sketch wire_platform(const Platform& platform, Notes& notes) { return Wirer(platform, notes).wire(); }

}  // namespace vgrid::importer
