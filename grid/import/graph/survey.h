// What a graph's attributes state about the network, in Shadow's or the Topology Zoo's words. Nothing is made
// up.
#pragma once

#include "grid/import/graph/geography.h"
#include "grid/import/sketch.h"

namespace vgrid::importer {

struct Survey {
  struct Node {
    std::string label;
    /// Up, and down.
    std::optional<BothWays<BitRate>> host_bandwidth;
    double host_loss = 0;
  };
  struct Edge {
    std::optional<Duration> latency;
    std::optional<BitRate> bandwidth;
    double loss = 0;
    Duration jitter{};
  };
  /// All in the graph's order.
  std::vector<Node> nodes;
  std::vector<std::optional<Place>> places;
  std::vector<Edge> edges;
  /// Its edges are whole paths between hosts, and only the hosts limit bandwidth.
  bool like_shadow = false;

  std::string title(std::size_t a, std::size_t b) const {
    return shown(nodes[a].label) + "--" + shown(nodes[b].label);
  }
};

Survey survey_graph(const Source& source, const Graph& graph, Notes& notes);

}  // namespace vgrid::importer
