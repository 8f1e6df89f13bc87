// One host, switch or router of the flow model, as the end of connections and datagrams.
#pragma once

#include "netsim/flow/connection.h"
#include "netsim/flow/flow_network.h"

namespace vgrid::flow {

class FlowNode : public Transport {
 public:
  FlowNode(FlowNetwork& network, NodeId id) : network_(network), id_(id) {}
  FlowNode(const FlowNode&) = delete;
  ~FlowNode() override { drop_connections(); }

  FlowNetwork& network() const { return network_; }
  NodeId id() const { return id_; }

  void receive(const Segment& segment);
  void receive(const IpPacket& packet);
  /// Tells a packet's sender by ICMP why it went no further.
  void complain(const IpPacket& packet, std::uint8_t type, std::uint8_t code);

  /// Gives a connection whose handshake a peer began to the host's sockets.
  void hand_over(const std::shared_ptr<Connection>& connection);
  void remove(const FourTuple& ends) { connections_.erase(ends); }
  void drop_connections();

  void attach(TransportUser* user) override { user_ = user; }
  bool reaches(Ipv4 destination) override { return network_.node_at(destination, id_).has_value(); }
  Bytes path_mtu(Ipv4 destination) override { return network_.path_mtu(id_, destination); }
  bool in_use(const FourTuple& ends) const override { return connections_.contains(ends); }
  std::unique_ptr<Stream> connect(const FourTuple& ends, const StreamOptions& options) override;
  void send(const IpPacket& packet) override { network_.datagrams().send(packet, id_); }
  Duration backlog(Ipv4 destination, Bytes allowance) override {
    return network_.datagrams().backlog(id_, destination, allowance);
  }

 private:
  void refuse(const Segment& segment);

  FlowNetwork& network_;
  NodeId id_;
  TransportUser* user_ = nullptr;
  std::map<FourTuple, std::shared_ptr<Connection>> connections_;
  std::uint64_t calls_ = 0;
};

}  // namespace vgrid::flow
