// UDP and ICMP in the flow model. Datagrams go hop by hop. They wait behind each other and behind TCP, but
// only other datagrams can leave them no room.
#pragma once

#include "netsim/flow/channels.h"
#include "netsim/flow/mail.h"

namespace vgrid::flow {

class FlowNetwork;

class Datagrams {
 public:
  explicit Datagrams(FlowNetwork& network) : network_(network) {}

  /// Returns when the packet will have left that node.
  Instant send(const IpPacket& packet, NodeId from);
  /// The datagram has crossed the hop, unless that failed meanwhile.
  void land(DatagramMail mail);

 private:
  Instant forward(Datagram datagram, NodeId at, bool is_own);
  void arrive(Datagram datagram, NodeId at);

  FlowNetwork& network_;
};

}  // namespace vgrid::flow
