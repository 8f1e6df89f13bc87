// Sorts a sketch into the sites, routers and links of an experiment file, and names them.
//
// Hosts that hang on one vertex by like edges become a site, and those edges its `lan`. Any other host gets a
// site of its own, and its links end at the host itself, so that no LAN adds to their figures.
#pragma once

#include "grid/import/notes.h"
#include "grid/import/sketch.h"

namespace vgrid::importer {

struct Layout {
  struct Site {
    std::string name;
    /// One of its hosts' edges.
    std::optional<Edge> lan;
    std::vector<std::size_t> hosts;
    /// The vertex that is its switch, unless it was added.
    const Vertex* hub = nullptr;
  };
  std::vector<Site> sites;
  std::vector<std::size_t> routers;
  /// Each with its name as its label.
  std::vector<Edge> links;
  /// For each vertex, its name; a host's is without its site.
  std::vector<std::string> names;
  /// For each vertex, a name that means nothing else in the grid.
  std::vector<std::string> references;
  /// Stands in for `kUnlimited`: no less than all the other links together.
  BitRate ample;
};

Layout lay_out(const Sketch& sketch, Notes& notes);

}  // namespace vgrid::importer
