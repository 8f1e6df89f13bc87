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
  const LinkSpec& operator[](LinkId id) const { return specs_[index(id)]; }
  /// Whether the link is up, and no host at its ends is down.
  bool carries(LinkId id) const;
  /// Grows when the link fails.
  std::uint32_t failures(LinkId id) const { return failures_[index(id)]; }
  bool has_had_failure() const { return has_had_failure_; }
  BitRate capacity(Hop hop) const;

  /// Nothing where there is no route. A host's only link is its route even while it is down.
  std::optional<Hop> next_hop(NodeId from, NodeId to);
  /// Empty if there is none.
  std::vector<Hop> path(NodeId from, NodeId to);
  NodeId end_of(Hop hop) const { return hop.from_a ? grid_[hop.link].b : grid_[hop.link].a; }
  /// The largest IP packet that gets from one to the other in one piece.
  Bytes path_mtu(NodeId from, NodeId to);
  /// Grows whenever routes may have changed.
  std::uint64_t route_version() const { return routes_.version(); }

  /// Returns the links that are different now.
  std::set<LinkId> apply(const Timeline::Step& step);

 private:
  void reroute(LinkId id);
  void spread_traffic(std::set<LinkId>& changed);

  const Grid& grid_;
  Routes routes_;
  std::vector<LinkSpec> specs_;
  std::vector<bool> node_down_;
  std::vector<std::uint32_t> failures_;
  bool has_had_failure_ = false;
  /// In the order of the script.
  std::set<const Traffic*> traffic_;
  /// In bits per second.
  std::map<Hop, double> loads_;
};

}  // namespace vgrid
