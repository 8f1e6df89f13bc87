// A host's Internet sockets as a whole: finds the socket for whatever its transport brings.
#pragma once

#include <set>

#include <netinet/in.h>

#include "core/transport.h"
#include "interpose/sockets/ports.h"

namespace vgrid {

class DatagramSocket;
class GuestHost;
class StreamSocket;

class HostSockets : public TransportUser {
 public:
  HostSockets(GuestHost& host, Transport& transport);
  HostSockets(const HostSockets&) = delete;
  ~HostSockets() override { transport_.attach(nullptr); }

  Transport& transport() const { return transport_; }
  Ports& ports(int protocol) {
    return protocol == IPPROTO_TCP ? tcp_ : protocol == IPPROTO_UDP ? udp_ : icmp_;
  }
  int mtu_towards(Ipv4 destination) const;
  /// Sends a packet, or answers it if it is for the name server.
  void send(const IpPacket& packet);

  /// Whether a TCP socket listens on the port, or a UDP socket has it.
  bool serves(std::uint16_t port) const;
  void announce(std::uint16_t port) const {
    if (on_serving) on_serving(port);
  }
  std::function<void(std::uint16_t port)> on_serving;

  /// Raw sockets see every ICMP message.
  std::vector<DatagramSocket*> raw_sockets;
  /// Sockets whose events epoll may have to correct. Whoever looks removes those for which that is over.
  std::set<const Socket*> misshown;
  /// Until a socket has been told to linger, `close` need not look at what it closes.
  bool may_linger = false;

  Admission admit(const Ends& ends) override;
  void accept(const Ends& ends, std::unique_ptr<Stream> stream) override;
  bool deliver(const IpPacket& packet) override;

 private:
  StreamSocket* listener_for(const Ends& ends);
  DatagramSocket* receiver_for(int protocol, const Ends& ends);
  void deliver_icmp(IpPacket packet);

  GuestHost& host_;
  Transport& transport_;
  Ports tcp_;
  Ports udp_;
  Ports icmp_;
};

}  // namespace vgrid
