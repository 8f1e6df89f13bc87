// The one place that computes routes: least latency, and then fewest hops. Where several links are equally
// good, each node picks one by a hash of the flow, as routers do (ECMP).
#pragma once

#include <unordered_map>

#include "grid/experiment.h"

namespace vgrid {

class Routes {
 public:
  /// In place of a flow's hash: always the link that was written first.
  static constexpr std::uint64_t kFirst = 0;

  /// At first every link counts, whatever its state.
  explicit Routes(const Grid& grid);

  /// With no latency, routes avoid the link, unless it is a host's only one.
  void set_latency(LinkId id, std::optional<BothWays<Duration>> latency);
  /// Grows whenever routes may have changed.
  std::uint64_t version() const { return version_; }
  /// A switch's links to hosts that have no other link are left out.
  std::vector<LinkId> links_at(NodeId node) const;
  std::optional<LinkId> only_link(NodeId node) const { return only_link_[index(node)]; }
  std::optional<LinkId> backplane(NodeId node) const;

  /// The link by which `from` sends towards `to`; nothing if they are the same or have no path.
  std::optional<LinkId> next_link(NodeId from, NodeId to, std::uint64_t flow = kFirst);
  /// With the backplanes that it crosses. Empty if there is none.
  std::vector<LinkId> path(NodeId from, NodeId to, std::uint64_t flow = kFirst);
  /// How many paths are equally good.
  double count_paths(NodeId from, NodeId to);

 private:
  /// The ways to one node, by the index in the core of the node from which they start.
  struct Tree {
    std::vector<std::optional<LinkId>> first;
    std::unordered_map<std::uint32_t, std::vector<LinkId>> others;
  };
  const Tree& tree_towards(NodeId root);
  NodeId in_core(NodeId node) const { return only_link(node) ? grid_[*only_link(node)].b : node; }

  const Grid& grid_;
  /// Most hosts hang on one link. Leaving them out keeps the searched graph, the core, as small as the sites.
  std::vector<std::optional<LinkId>> only_link_;
  std::vector<std::uint32_t> core_index_;
  std::vector<std::vector<LinkId>> core_links_;
  std::vector<std::optional<BothWays<Duration>>> latencies_;
  std::unordered_map<NodeId, Tree> trees_;
  std::uint64_t version_ = 0;
};

}  // namespace vgrid
