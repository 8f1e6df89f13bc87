// The figures of the route that SimGrid itself takes between two hosts, to hold the imported grid against.
#pragma once

#include <unordered_map>

#include "grid/import/simgrid/platform.h"

namespace vgrid::importer {

/// The distance between two Vivaldi points in the plane, and a point's height above it.
Duration vivaldi_distance(const Platform::Point& one, const Platform::Point& other);
Duration vivaldi_height(const Platform::Point& point);

class SimGridRouting {
 public:
  explicit SimGridRouting(const Platform& platform) : platform_(platform) {}

  /// Nothing where SimGrid has no route.
  std::optional<Figures> between(std::size_t from, std::size_t to);

 private:
  using Legs = std::vector<const Platform::Route*>;
  /// For each member of a zone, the member before it on its way from one source.
  using Predecessors = std::unordered_map<std::size_t, std::size_t>;

  bool travel(std::size_t from, std::size_t to, Figures& total);
  std::vector<std::size_t> ancestry(std::size_t point) const;
  Legs legs(const Platform::Zone& zone, std::size_t from, std::size_t to);
  const Predecessors& fewest_links_from(const Platform::Zone& zone, std::size_t source);
  Figures across_star(const Platform::Zone& zone, std::size_t from, std::size_t to) const;

  const Platform& platform_;
  std::unordered_map<std::size_t, Predecessors> predecessors_;
  /// Gateways outside their zones can make a route endless.
  int steps_left_ = 0;
};

}  // namespace vgrid::importer
