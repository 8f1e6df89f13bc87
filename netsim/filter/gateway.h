// The firewall and the NAT of one site, at work on the packets that cross its edge.
//
// As on Linux, a forwarded port is translated before the firewall judges the packet, and the source after.
// Unlike Linux's default, and like most appliances, it never takes up again a connection that it has
// forgotten.
#pragma once

#include <functional>

#include "core/measurements.h"
#include "grid/experiment.h"
#include "netsim/filter/connection_tracker.h"

namespace vgrid {

class Gateway {
 public:
  struct Refusal {
    Blocked::By by;
    /// Whether the sender is to be told.
    bool is_rejection = false;
  };
  using Finder = std::function<std::optional<NodeId>(IpAddress address)>;

  /// `rules` may change between calls.
  Gateway(const Grid& grid, SiteId site, const SiteEdge& rules, Finder node_at)
      : grid_(grid), site_(site), rules_(rules), node_at_(std::move(node_at)) {}

  /// Takes any whole packet that has come to the site's switch. Translates it, unless it is refused.
  std::optional<Refusal> pass(IpPacket& packet, Instant now);

 private:
  Party party_at(IpAddress address) const { return {address, node_at_(address)}; }
  bool is_inside(const Party& party) const { return party.node && grid_.is_within(*party.node, site_); }
  /// A node's address, in the same version of IP as `like`.
  IpAddress address_of(NodeId node, IpAddress like) const;
  /// For the first packet of a connection. Changes `flow` to what it will leave as.
  std::optional<Refusal> admit(Flow& flow, bool is_inbound, Instant now);
  bool masquerade(Flow& flow, Instant now);
  void translate_error(IpPacket& packet, const Flow& answer, bool is_inbound) const;

  const Grid& grid_;
  SiteId site_;
  const SiteEdge& rules_;
  Finder node_at_;
  ConnectionTracker tracker_{false};
};

}  // namespace vgrid
