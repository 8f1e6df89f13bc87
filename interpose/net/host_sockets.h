// A host's Internet sockets as a whole: finds the socket for whatever its transport brings.
#pragma once

#include <set>

#include <netinet/in.h>

#include "core/transport.h"
#include "interpose/net/ports.h"
#include "interpose/task/host_context.h"
#include "interpose/task/process_accounting.h"

namespace vgrid {

class DatagramSocket;
class PacketSocket;
class StreamSocket;

class HostSockets : public TransportUser {
 public:
  HostSockets(HostContext& host, ProcessAccounting& process_accounting, Transport& transport);
  HostSockets(const HostSockets&) = delete;
  ~HostSockets() override;

  HostContext& host() const { return host_; }
  ProcessAccounting& process_accounting() const { return process_accounting_; }
  Transport& transport() const { return transport_; }
  Ports& ports(int protocol) {
    return protocol == IPPROTO_TCP ? tcp_ : protocol == IPPROTO_UDP ? udp_ : icmp_;
  }
  std::string hardware_address(Interface interface) const;
  /// As in Transport, but that it answers a packet for the name server itself.
  std::optional<Instant> send(const IpPacket& packet, const Transport::SendOptions& options);
  void add_packet_socket(PacketSocket& socket);
  void remove_packet_socket(const PacketSocket& socket);
  /// The number that guests see for a socket's inode.
  std::function<ino_t(const InodeKey& real)> shown_inode;

  /// Whether a TCP socket listens on the port, or a UDP socket has it.
  bool serves(std::uint16_t port) const;
  void announce(std::uint16_t port) const {
    if (on_serving) on_serving(port);
  }
  std::function<void(std::uint16_t port)> on_serving;

  /// A TCP port that the host's kernel serves itself, as for NFS.
  struct KernelListener {
    std::uint16_t port;
    StreamOptions options;
    std::function<void(std::unique_ptr<Stream>)> accept;
  };
  std::optional<KernelListener> kernel_listener;

  std::vector<DatagramSocket*> raw_sockets;
  /// Those that have joined a multicast group at some time.
  std::set<const DatagramSocket*> members;
  /// Sockets whose events epoll may have to correct. Whoever reads this set removes those that no longer need
  /// it.
  std::set<const Socket*> to_correct;
  /// Whether poll needs no correction for any socket.
  bool shows_true_events();
  /// Counts the changes to the host's addresses and routes.
  std::uint64_t network_changes = 0;
  /// Until a socket has been told to linger, `close` need not look at what it closes.
  bool may_linger = false;

  Admission admit(const FourTuple& ends) override;
  void accept(const FourTuple& ends, std::unique_ptr<Stream> stream) override;
  bool deliver(const IpPacket& packet, Interface interface) override;
  bool has_raw_tcp_socket() const override;
  bool has_joined(IpAddress group, Interface interface) const override;

 private:
  StreamSocket* listener_for(const FourTuple& ends);
  DatagramSocket* receiver_for(int protocol, const FourTuple& ends);
  bool deliver_udp(const IpPacket& packet, Interface interface);
  void deliver_error(const IpPacket& packet, const IcmpError& error);

  HostContext& host_;
  ProcessAccounting& process_accounting_;
  Transport& transport_;
  Ports tcp_;
  Ports udp_;
  Ports icmp_;
  std::vector<PacketSocket*> packet_sockets_;
};

/// The six bytes that Ethernet would have for an address on eth0.
std::string hardware_address_of(IpAddress address, const HostNetwork& host);

}  // namespace vgrid
