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
class StreamSocket;

class HostSockets : public TransportUser {
 public:
  /// `interface_socket` is the number of an Internet socket that the host's init holds.
  HostSockets(HostContext& host, ProcessAccounting& process_accounting, Transport& transport,
              int interface_socket);
  HostSockets(const HostSockets&) = delete;
  ~HostSockets() override { transport_.attach(nullptr); }

  HostContext& host() const { return host_; }
  ProcessAccounting& process_accounting() const { return process_accounting_; }
  /// It belongs to the host's network namespace, and so can answer questions about its interfaces.
  int interface_socket() const { return interface_socket_; }
  Transport& transport() const { return transport_; }
  Ports& ports(int protocol) {
    return protocol == IPPROTO_TCP ? tcp_ : protocol == IPPROTO_UDP ? udp_ : icmp_;
  }
  int mtu_towards(Ipv4 destination) const;
  /// Sends a packet, or answers it if it is for the name server. Returns when it will have left the host.
  Instant send(const IpPacket& packet);

  /// Whether a TCP socket listens on the port, or a UDP socket has it.
  bool serves(std::uint16_t port) const;
  void announce(std::uint16_t port) const {
    if (on_serving) on_serving(port);
  }
  std::function<void(std::uint16_t port)> on_serving;

  /// Raw sockets see every ICMP message.
  std::vector<DatagramSocket*> raw_sockets;
  /// Sockets whose events epoll may have to correct. Whoever reads this set removes those that no longer need
  /// it.
  std::set<const Socket*> to_correct;
  /// Until a socket has been told to linger, `close` need not look at what it closes.
  bool may_linger = false;

  Admission admit(const FourTuple& ends) override;
  void accept(const FourTuple& ends, std::unique_ptr<Stream> stream) override;
  bool deliver(const IpPacket& packet) override;

 private:
  StreamSocket* listener_for(const FourTuple& ends);
  DatagramSocket* receiver_for(int protocol, const FourTuple& ends);
  void deliver_icmp(IpPacket packet);

  HostContext& host_;
  ProcessAccounting& process_accounting_;
  int interface_socket_;
  Transport& transport_;
  Ports tcp_;
  Ports udp_;
  Ports icmp_;
};

}  // namespace vgrid
