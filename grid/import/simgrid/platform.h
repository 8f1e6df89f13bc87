// A SimGrid platform as its file has it: zones within zones, each with its own way of routing.
#pragma once

#include <array>
#include <map>

#include "grid/import/sketch.h"

namespace vgrid::importer {

struct Platform {
  struct Link {
    std::string id;
    Figures figures;
    /// It stands for the private links of all the hosts of a cluster or cabinet.
    bool one_for_each_host = false;
    /// Each flow gets all of its bandwidth.
    bool is_fat_pipe = false;
  };

  /// A host, a router, or a zone as a member of its parent.
  struct Point {
    Vertex vertex;
    std::size_t zone;
    std::optional<std::size_t> inner_zone;
    /// Its links to and from the middle of a star or Vivaldi zone.
    std::optional<std::array<std::size_t, 2>> spoke;
    /// Vivaldi's x, y and height, in milliseconds.
    std::optional<std::array<double, 3>> coordinates;
    /// For a zone inside a Vivaldi zone, the router whose coordinates it has.
    std::optional<std::size_t> gateway;
  };

  /// In one direction. Between zones, it runs from gateway to gateway.
  struct Route {
    std::size_t from;
    std::size_t to;
    std::vector<std::size_t> links;
    /// It is only the way back of a symmetrical route.
    bool implied = false;
  };
  /// Under the two points that the file names as `src` and `dst`.
  using RouteTable = std::map<std::pair<std::size_t, std::size_t>, Route>;

  struct Zone {
    enum class Routing { full, floyd, dijkstra, star, vivaldi };
    Routing routing = Routing::full;
    std::size_t point = 0;
    std::vector<std::size_t> members;
    std::optional<std::size_t> backbone;
    RouteTable routes;
    RouteTable bypasses;
    /// For each member, how many others the routes name before it.
    std::map<std::size_t, std::size_t> mentions;

    /// Whether routes are chained to join points that have none of their own.
    bool chains_routes() const { return routing == Routing::floyd || routing == Routing::dijkstra; }
  };

  /// Zone 0 and point 0 are the platform itself.
  std::vector<Zone> zones;
  std::vector<Point> points;
  std::vector<Link> links;

  Figures figures_of(const std::vector<std::size_t>& route) const {
    Figures total;
    for (const std::size_t link : route) total = in_series(total, links[link].figures);
    return total;
  }
};

}  // namespace vgrid::importer
