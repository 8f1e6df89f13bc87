// What the firewalls and NAT on a path would do to a new connection at time 0. The gateways of a run decide
// it.
#pragma once

#include "grid/experiment.h"

namespace vgrid {

struct PathObstacles {
  /// Ports with one fate.
  struct Finding {
    /// Empty for those that are open. Otherwise such as "dropped by the firewall of lab".
    std::string fate;
    /// Empty for a protocol that has none.
    std::vector<PortRange> ports;
  };
  struct Forward {
    SiteId site;
    Nat::Forward rule;
  };

  std::vector<Finding> findings;
  /// The forwarded ports that lead to the far end, if NAT is in the way.
  std::vector<Forward> forwards;
};

/// `nodes` has both ends. With no `port`, it tries all.
PathObstacles find_obstacles(const Experiment& experiment, const std::vector<NodeId>& nodes,
                             std::uint8_t protocol, std::optional<std::uint16_t> port);

}  // namespace vgrid
