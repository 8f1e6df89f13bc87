// UDP and ICMP in the flow model. Datagrams go hop by hop, and queue only behind each other.
#pragma once

#include "netsim/flow/channels.h"
#include "netsim/flow/mail.h"

namespace vgrid::flow {

class FlowNetwork;

class Datagrams {
 public:
  explicit Datagrams(FlowNetwork& network) : network_(network) {}

  void send(const IpPacket& packet, NodeId from);
  /// As in Transport.
  Duration backlog(NodeId from, Ipv4 destination, Bytes allowance);
  /// The datagram has crossed the hop, unless that failed meanwhile.
  void land(DatagramMail mail);

 private:
  void forward(Datagram datagram, NodeId at);
  void arrive(Datagram datagram, NodeId at);

  FlowNetwork& network_;
};

}  // namespace vgrid::flow
