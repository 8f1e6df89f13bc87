// The one place that computes routes: least latency, then fewest hops, then the link written first.
#pragma once

#include <unordered_map>

#include "grid/experiment.h"

namespace vgrid {

class Routes {
 public:
  /// At first every link counts, whatever its state.
  explicit Routes(const Grid& grid);

  /// With no latency, routes avoid the link, unless it is a host's only one.
  void set_latency(LinkId id, std::optional<Duration> latency);
  /// Grows whenever routes may have changed.
  std::uint64_t version() const { return version_; }
  std::vector<LinkId> links_at(NodeId host) const;

  /// The link by which `from` sends towards `to`; nothing if they are the same or have no path.
  std::optional<LinkId> next_link(NodeId from, NodeId to);
  /// Empty if there is none.
  std::vector<LinkId> path(NodeId from, NodeId to);

 private:
  using Tree = std::vector<std::optional<LinkId>>;
  const Tree& tree_towards(NodeId root);

  const Grid& grid_;
  /// Most hosts hang on one link. Leaving them out keeps the searched graph as small as the sites.
  std::vector<std::optional<LinkId>> only_link_;
  std::vector<std::uint32_t> core_index_;
  std::vector<std::vector<LinkId>> core_links_;
  std::vector<std::optional<Duration>> latencies_;
  std::unordered_map<NodeId, Tree> trees_;
  std::uint64_t version_ = 0;
};

}  // namespace vgrid
