#include "grid/import/paths.h"

namespace vgrid::importer {
namespace {

Grid grid_of_routers(std::size_t vertices, const std::vector<Edge>& edges) {
  Grid grid;
  grid.nodes.resize(vertices, {Node::Kind::router});
  for (const Edge& edge : edges) {
    grid.links.push_back({Link::Kind::declared,
                          "",
                          static_cast<NodeId>(edge.a),
                          static_cast<NodeId>(edge.b),
                          {.bandwidth = edge.figures.bandwidth, .latency = edge.figures.latency}});
  }
  return grid;
}

}  // namespace

BothWays<Figures> figures_along(const Grid& grid, NodeId start, const std::vector<LinkId>& path) {
  BothWays<Figures> total;
  for (const LinkId id : path) {
    for (const std::size_t way : {0, 1}) {
      const LinkSpec spec = grid[id].spec.way((grid[id].a == start) == (way == 0));
      total[way] = in_series(total[way], {spec.latency, spec.bandwidth});
    }
    start = grid[id].across_from(start);
  }
  return total;
}

Paths::Paths(std::size_t vertices, const std::vector<Edge>& edges)
    : grid_(grid_of_routers(vertices, edges)), routes_(grid_) {}

std::optional<Figures> Paths::between(std::size_t from, std::size_t to) {
  const std::vector<LinkId> path = routes_.path(static_cast<NodeId>(from), static_cast<NodeId>(to));
  if (path.empty() && from != to) return std::nullopt;
  return figures_along(grid_, static_cast<NodeId>(from), path)[0];
}

}  // namespace vgrid::importer
