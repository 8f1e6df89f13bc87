// What vgrid's own routing makes of a set of edges.
#pragma once

#include "grid/import/sketch.h"
#include "grid/routes.h"

namespace vgrid::importer {

/// Steps of route search that one check may take: a few seconds.
constexpr std::size_t kSearchBudget = 20'000'000;

BothWays<Figures> figures_along(const Grid& grid, NodeId start, const std::vector<LinkId>& path);

class Paths {
 public:
  Paths(std::size_t vertices, const std::vector<Edge>& edges);
  Paths(const Paths&) = delete;

  /// Each new `to` costs a search of all the edges.
  std::optional<Figures> between(std::size_t from, std::size_t to);

 private:
  Grid grid_;
  Routes routes_;
};

}  // namespace vgrid::importer
