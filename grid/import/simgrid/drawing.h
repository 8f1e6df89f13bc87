// Draws a graph from routes that are only lists of links, as SimGrid never says where a link's ends are.
//
// What comes before a link in a route, and what comes after, lie at its two ends. If all routes agree on
// that, the link is one edge. If not, as when a backbone lies between any two of three hosts, it is a hub: a
// vertex with half the link on each side.
#pragma once

#include "grid/import/simgrid/platform.h"

namespace vgrid::importer {

/// A route that serves both directions.
struct Strand {
  std::size_t a;
  std::size_t b;
  std::vector<std::size_t> links;
};

struct Drawing {
  /// The strands' ends come first, and then the junctions.
  std::size_t vertices = 0;
  std::vector<Edge> edges;
  /// Each link, once for every edge or hub that it is a part of.
  std::vector<std::size_t> drawn_links;
  /// Each link that is a hub, and its vertex.
  std::vector<std::pair<std::size_t, std::size_t>> hubs;

  /// Adds a strand as one edge that no other shares.
  void add_apart(const Strand& strand, const std::vector<Platform::Link>& links);
  /// Adds strands so that they share the links that they have in common.
  void add_together(const std::vector<const Strand*>& strands, const std::vector<Platform::Link>& links);
};

}  // namespace vgrid::importer
