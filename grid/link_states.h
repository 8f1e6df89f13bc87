// The links as they are at one moment of a run: their settings, the routes over those that are up, and the
// capacity that background traffic leaves. Both network models and `vgrid check` work from this.
#pragma once

#include <map>
#include <set>

#include "grid/routes.h"
#include "grid/timeline.h"

namespace vgrid {

/// One direction of a link.
struct Hop {
  LinkId link;
  bool from_a;
  auto operator<=>(const Hop&) const = default;
};

class LinkStates {
 public:
  explicit LinkStates(const Grid& grid);

  const Grid& grid() const { return grid_; }
  const LinkSpec& operator[](Hop hop) const { return specs_[index(hop.link)][hop.from_a ? 0 : 1]; }
  /// Whether the link is up, and no host at its ends is down.
  bool carries(LinkId id) const;
  /// Grows when the link fails.
  std::uint32_t failures(LinkId id) const { return failures_[index(id)]; }
  bool has_had_failure() const { return has_had_failure_; }
  BitRate capacity(Hop hop) const;

  /// The largest IP packet that the link and the hosts at its ends take.
  Bytes mtu(LinkId id) const;

  /// Nothing where there is no route. A host's only link is its route to everywhere, even while it is down.
  /// `flow` is as in Routes.
  std::optional<Hop> next_hop(NodeId from, NodeId to, std::uint64_t flow);
  /// What must be crossed next, if the hop ends at a switch with a backplane.
  std::optional<Hop> backplane_after(Hop hop) const;
  /// Empty if there is none.
  std::vector<Hop> path(NodeId from, NodeId to, std::uint64_t flow = Routes::kFirst);
  double count_paths(NodeId from, NodeId to) { return routes_.count_paths(from, to); }
  /// Where a node sends on a packet for all hosts of its site: along the site's spanning tree, but not back.
  std::vector<Hop> flood(NodeId at, std::optional<LinkId> came_by);
  NodeId end_of(Hop hop) const { return hop.from_a ? grid_[hop.link].b : grid_[hop.link].a; }
  bool has_one_link(NodeId node) const { return routes_.only_link(node).has_value(); }
  /// The largest IP packet that gets from one to the other in one piece.
  Bytes path_mtu(NodeId from, NodeId to, std::uint64_t flow = Routes::kFirst);
  /// Grows whenever routes may have changed.
  std::uint64_t route_version() const { return routes_.version(); }

  /// Returns the links that are different now.
  std::set<LinkId> apply(const Timeline::Step& step);
  /// The same for a host that takes its interface down or up.
  std::set<LinkId> set_host_up(NodeId host, bool is_up);

 private:
  void reroute(LinkId id);
  void mark_host(NodeId host, bool is_up, std::set<LinkId>& changed);
  void spread_traffic(std::set<LinkId>& changed);

  const Grid& grid_;
  Routes routes_;
  std::vector<BothWays<LinkSpec>> specs_;
  /// By switch, once something has been flooded.
  std::map<NodeId, std::vector<LinkId>> lan_links_;
  std::vector<bool> node_down_;
  std::vector<std::uint32_t> failures_;
  bool has_had_failure_ = false;
  /// In the order of the script.
  std::set<const Traffic*> traffic_;
  /// In bits per second.
  std::map<Hop, double> loads_;
};

}  // namespace vgrid
