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

  /// Returns when it will have left the node at the hop's start. What that node has made itself `is_own`.
  Instant send(Datagram datagram, Hop hop, bool is_own);
  /// The datagram has crossed the hop, unless that failed meanwhile.
  void land(DatagramMail mail);

 private:
  FlowNetwork& network_;
};

}  // namespace vgrid::flow
