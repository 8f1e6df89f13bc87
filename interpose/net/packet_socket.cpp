#include "interpose/net/packet_socket.h"

#include <net/if_arp.h>
#include <netinet/if_ether.h>

#include "interpose/net/control_messages.h"
#include "interpose/net/host_sockets.h"
#include "interpose/task/transfer.h"
#include "interpose/trace/time_formats.h"

namespace vgrid {
namespace {

constexpr OptionName kRingVersion{SOL_PACKET, PACKET_VERSION};
constexpr OptionName kRingReserve{SOL_PACKET, PACKET_RESERVE};

sockaddr_ll link_address(Interface interface, std::uint16_t protocol, const std::string& hardware) {
  sockaddr_ll address{AF_PACKET,
                      protocol,
                      static_cast<int>(interface),
                      static_cast<std::uint16_t>(interface == Interface::lo ? ARPHRD_LOOPBACK : ARPHRD_ETHER),
                      0,
                      ETH_ALEN};
  hardware.copy(reinterpret_cast<char*>(address.sll_addr), ETH_ALEN);
  return address;
}

}  // namespace

PacketSocket::PacketSocket(HostSockets& sockets, const Socket::Kind& kind)
    : MessageSocket(sockets.host(), kind), sockets_(sockets), protocol_(kind.protocol) {
  sockets_.add_packet_socket(*this);
}

PacketSocket::~PacketSocket() { sockets_.remove_packet_socket(*this); }

void PacketSocket::on_guest(unsigned events) {
  MessageSocket::on_guest(events);
  if (!is_retired()) return;
  sockets_.remove_packet_socket(*this);
  ring_.reset();
}

// As on Linux, only a socket for all protocols sees what goes out.
void PacketSocket::capture(const IpPacket& packet, Interface interface, bool is_outgoing) {
  const std::uint16_t type = htons(packet.is_v4() ? ETH_P_IP : ETH_P_IPV6);
  if (interface_.value_or(interface) != interface ||
      (protocol_ != htons(ETH_P_ALL) && (protocol_ != type || is_outgoing)))
    return;
  const std::string own = sockets_.hardware_address(interface);
  const auto hardware_of = [&](IpAddress address) {
    return interface == Interface::lo ? own : hardware_address_of(address, sockets_.transport().settings());
  };
  const bool is_to_group = sockets_.transport().settings().is_group(packet.destination);
  const std::string source = is_outgoing ? own : hardware_of(packet.source);
  const std::string destination = is_outgoing || is_to_group ? hardware_of(packet.destination) : own;
  CapturedFrame frame{(destination + source).append(bytes_of(type)) + with_ip_header(packet),
                      link_address(interface, type, source), host_.date()};
  if (is_to_group)
    frame.address.sll_pkttype = packet.destination.is_multicast() ? PACKET_MULTICAST : PACKET_BROADCAST;
  if (is_outgoing) frame.address.sll_pkttype = PACKET_OUTGOING;
  const std::size_t start = kind_.type == SOCK_DGRAM ? ETH_HLEN : 0;
  const std::size_t kept = filter_.kept_of(std::string_view(frame.bytes).substr(start));
  if (kept == 0) return;
  frame.cut_off = frame.bytes.size() - start - kept;
  frame.bytes.resize(start + kept);
  ++statistics_.tp_packets;
  if (ring_) {
    if (!ring_->add(std::move(frame))) ++statistics_.tp_drops;
    if (ring_->refill()) show_waiting(1);
    host_.scheduler().activity();
    host_.scheduler().memory_changed();
  } else if (queued_bytes() < receive_buffer()) {
    queue({frame.bytes.substr(start), std::string(bytes_of(frame.address)),
           timestamp_message(frame.date, option({SOL_SOCKET, SO_TIMESTAMP}),
                             option({SOL_SOCKET, SO_TIMESTAMPNS}))});
  } else {
    ++statistics_.tp_drops;
  }
}

// The guest gives frames back by writing to the ring, with no call.
void PacketSocket::before_poll(const GuestFile& file) {
  if (ring_) show_waiting(ring_->refill() ? 1 : 0, &file);
}

void PacketSocket::bind(const Call&, std::string_view bytes) {
  const auto address = padded_header<sockaddr_ll>(bytes);
  if (bytes.size() < sizeof address || address.sll_family != AF_PACKET) throw CallError{EINVAL};
  if (address.sll_ifindex != 0 && !interface_numbered(address.sll_ifindex)) throw CallError{ENODEV};
  interface_ = interface_numbered(address.sll_ifindex);
  if (address.sll_protocol != 0) protocol_ = address.sll_protocol;
}

std::string PacketSocket::name() const {
  return std::string(
      bytes_of(interface_ ? link_address(*interface_, protocol_, sockets_.hardware_address(*interface_))
                          : sockaddr_ll{AF_PACKET, protocol_}));
}

void PacketSocket::set_ring(std::string_view value) {
  const auto layout = padded_header<tpacket_req>(value);
  if (layout.tp_block_nr == 0) return ring_.reset();
  if (ring_) throw CallError{EBUSY};
  if (option(kRingVersion) != TPACKET_V2) throw CallError{EINVAL};
  ring_.emplace(layout, option(kRingReserve), kind_.type == SOCK_DGRAM);
}

// A switch sends a host nothing but its own packets and those for groups, and all of these are seen anyway.
// So promiscuous mode changes nothing. No packet has a VLAN's tag, which is what the auxiliary data is for.
void PacketSocket::set_option(OptionName option, std::string_view value) {
  constexpr unsigned kLargestReserve = 4096;
  if (SocketFilter::is_changed_by(option) && filter_.change(option, value)) return;
  if (option.level != SOL_PACKET) return MessageSocket::set_option(option, value);
  if (option.name == PACKET_RX_RING) return set_ring(value);
  if (option.name == PACKET_ADD_MEMBERSHIP || option.name == PACKET_DROP_MEMBERSHIP) return;
  if (option != kRingVersion && option != kRingReserve && option.name != PACKET_AUXDATA)
    throw CallError{ENOPROTOOPT};
  const auto number = padded_header<unsigned>(value);
  if (option == kRingVersion ? number != TPACKET_V2 : number > kLargestReserve) throw CallError{EINVAL};
  keep(option, value);
}

std::string PacketSocket::get_option(OptionName option, std::string_view given) {
  if (option == OptionName{SOL_PACKET, PACKET_STATISTICS})
    return std::string(bytes_of(std::exchange(statistics_, {})));
  if (option != OptionName{SOL_PACKET, PACKET_HDRLEN}) return MessageSocket::get_option(option, given);
  if (padded_header<int>(given) != TPACKET_V2) throw CallError{EINVAL};
  return std::string(bytes_of(int{sizeof(tpacket2_hdr)}));
}

// Of all frames, only a gratuitous ARP has a meaning in the models.
std::optional<long> PacketSocket::send(Call& call, GuestFile&, const Transfer& transfer) {
  const std::string bytes = gathered(call, transfer);
  const auto arp = padded_header<ether_arp>(std::string_view(bytes).substr(
      kind_.type == SOCK_RAW ? std::min<std::size_t>(ETH_HLEN, bytes.size()) : 0));
  const IpAddress sender = IpAddress::of_bytes(bytes_of(arp.arp_spa));
  if (arp.arp_hrd != htons(ARPHRD_ETHER) || arp.arp_pro != htons(ETH_P_IP) ||
      bytes_of(arp.arp_spa) != bytes_of(arp.arp_tpa)) {
    host_.warn(call.process(), "sending other frames than a gratuitous ARP is not supported, and fails");
    return -EOPNOTSUPP;
  }
  if (!sockets_.transport().settings().is_up) return -ENETDOWN;
  if (!sockets_.transport().settings().is_own(sender) || sender.is_loopback()) return -EADDRNOTAVAIL;
  sockets_.transport().advertise(sender);
  return transfer.size;
}

}  // namespace vgrid
