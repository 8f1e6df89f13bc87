// What a node does with IP in both network models: TCP, loopback, ICMP and its neighbours. Each model adds
// how packets reach other nodes.
#pragma once

#include "netsim/host/neighbours.h"
#include "netsim/host/tcp_stack.h"

namespace vgrid {

class NodeTransport : public Transport, private TcpStack::Host {
 public:
  NodeTransport(Network& network, NodeId id);

  NodeId id() const { return id_; }
  /// `ends` are as this node sees them.
  void receive(const FourTuple& ends, const tcp::Segment& segment);
  void receive(const IpPacket& packet);
  /// Tells a packet's sender by ICMP why it went no further.
  void complain(const IpPacket& packet, std::uint8_t type, std::uint8_t code);
  /// For a crash.
  void silence();

  void attach(TransportUser* user) override { tcp_.user = user; }
  bool reaches(Ipv4 destination) override { return network_.node_at(destination, id_).has_value(); }
  Bytes path_mtu(Ipv4 destination) override { return network_.path_mtu(id_, destination); }
  bool in_use(const FourTuple& ends) const override { return tcp_.in_use(ends); }
  bool holds_port(std::uint16_t port, const Conflict& conflicts) const override {
    return tcp_.holds_port(port, conflicts);
  }
  std::unique_ptr<Stream> connect(const FourTuple& ends, const StreamOptions& options) override {
    return tcp_.connect(ends, options);
  }
  Instant send(const IpPacket& packet) override;

 protected:
  bool is_own(Ipv4 address) const { return address == address_ || address.is_loopback(); }
  /// These two are for other nodes only.
  virtual tcp::Connection::Output carrier_for(const FourTuple& ends) = 0;
  virtual Instant carry(const IpPacket& packet) = 0;

 private:
  tcp::Connection::Output output_for(const FourTuple& ends) override;

  Network& network_;
  NodeId id_;
  Ipv4 address_;
  Neighbours neighbours_;
  TcpStack tcp_;
};

}  // namespace vgrid
