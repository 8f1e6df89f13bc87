// A node's TCP connections. ns-3 searches all of them for each segment; this looks one up.
#pragma once

#include <ns3/tcp-l4-protocol.h>

#include <map>

#include "netsim/packet/ip_node.h"
#include "netsim/packet/tcp_connection.h"

namespace vgrid::packet {

class TcpStack : public ns3::TcpL4Protocol {
 public:
  explicit TcpStack(IpNode& node) : node_(node) {}

  IpNode& node() const { return node_; }
  bool has(const FourTuple& ends) const { return connections_.contains(ends); }
  std::unique_ptr<Stream> connect(const FourTuple& ends, const StreamOptions& options);

  /// Gives a connection whose handshake a peer began to the host's sockets.
  void hand_over(TcpConnection& connection);
  void remove(const FourTuple& ends);
  void drop_all();

  using TcpL4Protocol::Receive;
  RxStatus Receive(ns3::Ptr<ns3::Packet> packet, const ns3::Ipv4Header& ip,
                   ns3::Ptr<ns3::Ipv4Interface> from) override;

 private:
  TcpConnection& add(const FourTuple& ends, const StreamOptions& options);

  IpNode& node_;
  std::map<FourTuple, ns3::Ptr<TcpConnection>> connections_;
};

}  // namespace vgrid::packet
