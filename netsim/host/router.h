// What a node decides of a packet that has come over a link: whether it is for the node itself, and if not,
// where it goes on. Both network models ask this.
#pragma once

#include "netsim/filter/gateway.h"
#include "netsim/network.h"

namespace vgrid {

class Router {
 public:
  using Complain = std::function<void(const IpPacket& cause, IcmpReason reason)>;
  /// With neither, the packet is dropped.
  struct Decision {
    bool is_for_here = false;
    std::optional<Hop> onward;
  };

  Router(Network& network, NodeId id, Complain complain);

  /// A site's edge judges whole datagrams, so their fragments must be put together first.
  bool is_edge() const { return gateway_.has_value(); }
  /// Changes the packet as it goes on. It may stand for a run of `count` segments. `largest` is the size that
  /// the next link must take.
  Decision route(IpPacket& packet, Bytes largest, std::size_t count = 1);
  std::optional<Hop> next_hop(const Flow& flow);
  /// Where a packet for a group goes on. `came_by` is unset for the node's own.
  std::vector<Hop> flood(const IpHeader& packet, std::optional<Hop> came_by);

 private:
  Network& network_;
  NodeId id_;
  Complain complain_;
  std::optional<Gateway> gateway_;
};

}  // namespace vgrid
