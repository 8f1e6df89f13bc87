// What a node does with IP as the end of a path, in both network models: TCP, loopback, ICMP, its filter and
// its neighbours. Each model adds how packets reach other nodes.
#pragma once

#include "netsim/filter/host_filter.h"
#include "netsim/host/interfaces.h"
#include "netsim/host/neighbours.h"
#include "netsim/host/router.h"
#include "netsim/host/tcp_stack.h"

namespace vgrid {

class NodeTransport : public Transport, private TcpStack::Host {
 public:
  NodeTransport(Network& network, NodeId id);

  NodeId id() const { return id_; }
  Router& router() { return router_; }
  // These two take what has come over a link. `ends` are as this node sees them.
  void receive(const FourTuple& ends, const tcp::Segment& segments);
  void receive(const IpPacket& packet);
  /// For a crash.
  void silence();

  void attach(TransportUser* user) override { tcp_.user = user; }
  int send_error(IpAddress destination) override;
  Bytes interface_mtu(Interface interface) override { return interfaces_.mtu(interface); }
  Bytes path_mtu(IpAddress destination) override;
  bool in_use(const FourTuple& ends) const override { return tcp_.in_use(ends); }
  bool holds_port(std::uint16_t port, const Conflict& conflicts) const override {
    return tcp_.holds_port(port, conflicts);
  }
  std::unique_ptr<Stream> connect(const FourTuple& ends, const StreamOptions& options) override {
    return tcp_.connect(ends, options);
  }
  std::optional<Instant> send(const IpPacket& packet, const SendOptions& options) override;
  const HostNetwork& settings() const override { return interfaces_.settings(); }
  Instant configure(const HostNetwork& settings) override { return interfaces_.configure(settings); }
  void advertise(IpAddress address) override {
    network_.announce({Network::Announcement::Kind::claim, id_, address});
  }
  bool may_forward() const override { return !network_.links().has_one_link(id_); }
  bool has_filter() const override { return filter_ != nullptr; }
  void set_filter(PacketFilter* filter) override {
    filter_ = filter ? std::make_unique<HostFilter>(*filter) : nullptr;
  }
  void set_sniffer(Sniffer sniffer) override { interfaces_.sniffer = std::move(sniffer); }
  NetCounters counters() const override;
  std::vector<TcpEntry> connections() const override { return tcp_.list(); }

 protected:
  /// For other nodes only.
  virtual tcp::Connection::Output carrier_for(const FourTuple& ends) = 0;
  /// Sends a datagram over a link, in fragments of at most `mtu`. Returns when it will have left.
  virtual Instant carry(const IpPacket& packet, Hop hop, Bytes mtu) = 0;

 private:
  using Carrier = std::shared_ptr<tcp::Connection::Output>;

  Interface interface_towards(IpAddress destination) const {
    return settings().is_own(destination) ? Interface::lo : Interface::eth0;
  }
  Bytes path_mtu(const FourTuple& ends) override;
  Bytes link_mtu(IpAddress destination);
  tcp::Connection::Output output_for(const FourTuple& ends) override;
  /// With no carrier, they go round by loopback.
  Instant send_segments(const FourTuple& ends, const Carrier& carrier, tcp::Segment segments);
  Instant transmit(const FourTuple& ends, const Carrier& carrier, tcp::Segment segments);
  Instant transmit(const IpPacket& packet, Interface interface, Bytes mtu);
  void take(const FourTuple& ends, const tcp::Segment& segments, Interface interface);
  void take(const IpPacket& packet, Interface interface);
  void take_icmp(const IpPacket& packet);
  /// Answers the sender too, if the rule says so.
  bool passes_filter(const PacketRun& packets, PacketFilter::Direction direction, Interface interface);
  /// Tells a packet's sender by ICMP why it went no further.
  void complain(const IpPacket& cause, IcmpReason reason);
  void count(const IpPacket& packet, std::uint64_t ProtocolCounters::*counter);

  Network& network_;
  NodeId id_;
  Interfaces interfaces_;
  Router router_;
  Neighbours neighbours_;
  std::unique_ptr<HostFilter> filter_;
  /// What ICMP has said of each destination, and until when that is believed.
  std::map<IpAddress, std::pair<Bytes, Instant>> path_mtus_;
  std::uint16_t datagrams_sent_ = 0;
  TcpStack tcp_;
};

}  // namespace vgrid
