// The stand-in for an AF_PACKET socket, through which tcpdump sees a host's packets. The network models carry
// IP alone, so each packet gets a made-up Ethernet header.
#pragma once

#include "interpose/net/message_socket.h"
#include "interpose/net/packet_ring.h"
#include "interpose/net/socket_filter.h"

namespace vgrid {

class PacketSocket : public MessageSocket {
 public:
  PacketSocket(HostSockets& sockets, const Socket::Kind& kind);
  ~PacketSocket() override;

  void capture(const IpPacket& packet, Interface interface, bool is_outgoing);
  /// Null until the guest has asked for one.
  const PacketRing* ring() const { return ring_ ? &*ring_ : nullptr; }

  void bind(const Call& call, std::string_view address) override;
  std::string name() const override;
  void set_option(OptionName option, std::string_view value) override;
  std::string get_option(OptionName option, std::string_view given) override;
  std::string describe() const override { return "a packet socket"; }
  void before_poll(const GuestFile& file) override;
  std::optional<long> send(Call& call, GuestFile& file, const Transfer& transfer) override;

 private:
  void on_guest(unsigned events) override;
  void set_ring(std::string_view value);

  HostSockets& sockets_;
  /// In network byte order.
  std::uint16_t protocol_;
  std::optional<Interface> interface_;
  std::optional<PacketRing> ring_;
  SocketFilter filter_;
  tpacket_stats statistics_{};
};

}  // namespace vgrid
