#include "interpose/net/host_sockets.h"

#include <netinet/udp.h>

#include <algorithm>

#include "interpose/net/datagram_socket.h"
#include "interpose/net/name_server.h"
#include "interpose/net/packet_socket.h"
#include "interpose/net/packets.h"
#include "interpose/net/stream_socket.h"

namespace vgrid {
namespace {

constexpr std::uint16_t kNamePort = 53;

/// The socket that fits best. Equals, which SO_REUSEPORT allows, share the peers among them.
template <class Fit>
Socket* best_of(const std::vector<Socket*>& holders, const FourTuple& ends, Fit fit) {
  std::vector<Socket*> best;
  int best_score = 1;
  for (Socket* socket : holders) {
    if (!socket->covers(ends.local.address)) continue;
    const int fitness = fit(*socket);
    const int score = fitness == 0 ? 0 : 2 * fitness + !socket->local().address.is_any();
    if (score > best_score) best.clear();
    if (score >= best_score) best.push_back(socket);
    best_score = std::max(best_score, score);
  }
  if (best.empty()) return nullptr;
  const bool shared = best[0]->options()[{SOL_SOCKET, SO_REUSEPORT}];
  return shared ? best[(ends.remote.address.v4().bits + ends.remote.port) % best.size()] : best.back();
}

Datagram datagram_of(const IpPacket& packet, Interface interface, std::string data) {
  // What a host sends to its own address on eth0 counts as having come in there.
  const bool is_on_lo =
      packet.destination.is_multicast() ? interface == Interface::lo : packet.destination.is_loopback();
  return {receivers_ends(packet), std::move(data), packet.time_to_live, packet.type_of_service,
          is_on_lo ? Interface::lo : Interface::eth0};
}

}  // namespace

HostSockets::HostSockets(HostContext& host, ProcessAccounting& process_accounting, Transport& transport)
    : host_(host),
      process_accounting_(process_accounting),
      transport_(transport),
      tcp_(host.random.next() >> 32),
      udp_(host.random.next() >> 32),
      icmp_(0) {
  transport_.attach(this);
}

HostSockets::~HostSockets() {
  transport_.attach(nullptr);
  transport_.set_sniffer(nullptr);
}

std::string hardware_address_of(IpAddress address, const HostNetwork& host) {
  using namespace std::string_literals;
  if (host.is_broadcast(address)) return "\xff\xff\xff\xff\xff\xff";
  if (address.is_multicast() && address.is_v4())
    return "\x01\x00"s + IpAddress(Ipv4{0x5e000000 | (address.v4().bits & 0x7fffff)}).bytes();
  return (address.is_multicast() ? "\x33\x33"s : "\x02\x00"s) + IpAddress(address.v4()).bytes();
}

std::string HostSockets::hardware_address(Interface interface) const {
  return interface == Interface::lo ? std::string(6, '\0')
                                    : hardware_address_of(host_.facts().address, transport_.settings());
}

bool HostSockets::serves(std::uint16_t port) const {
  return !udp_.holders(port).empty() || std::ranges::any_of(tcp_.holders(port), &Socket::is_listening);
}

void HostSockets::add_packet_socket(PacketSocket& socket) {
  packet_sockets_.push_back(&socket);
  transport_.set_sniffer([this](const IpPacket& packet, Interface interface, bool is_outgoing) {
    for (PacketSocket* each : packet_sockets_) each->capture(packet, interface, is_outgoing);
  });
}

void HostSockets::remove_packet_socket(const PacketSocket& socket) {
  std::erase(packet_sockets_, &socket);
  if (packet_sockets_.empty()) transport_.set_sniffer(nullptr);
}

StreamSocket* HostSockets::listener_for(const FourTuple& ends) {
  return static_cast<StreamSocket*>(best_of(tcp_.holders(ends.local.port), ends, [](const Socket& socket) {
    return socket.is_listening() ? 1 : 0;
  }));
}

DatagramSocket* HostSockets::receiver_for(int protocol, const FourTuple& ends) {
  return static_cast<DatagramSocket*>(
      best_of(ports(protocol).holders(ends.local.port), ends, [&](const Socket& socket) {
        if (protocol != IPPROTO_UDP) return socket.kind().protocol == protocol ? 1 : 0;
        return !socket.peer() ? 1 : *socket.peer() == ends.remote ? 2 : 0;
      }));
}

HostSockets::Admission HostSockets::admit(const FourTuple& ends) {
  if (kernel_listener && kernel_listener->port == ends.local.port)
    return {Admission::Verdict::accept, kernel_listener->options};
  const StreamSocket* listener = listener_for(ends);
  if (!listener) return {Admission::Verdict::refuse};
  return {listener->has_room() ? Admission::Verdict::accept : Admission::Verdict::ignore,
          listener->options().for_stream()};
}

void HostSockets::accept(const FourTuple& ends, std::unique_ptr<Stream> stream) {
  if (kernel_listener && kernel_listener->port == ends.local.port) {
    kernel_listener->accept(std::move(stream));
  } else if (StreamSocket* listener = listener_for(ends)) {
    listener->enqueue(ends, std::move(stream));
  } else {
    stream->abort();
  }
}

std::optional<Instant> HostSockets::send(const IpPacket& packet, const Transport::SendOptions& options) {
  if (packet.protocol != IPPROTO_UDP || packet.flow().destination != Endpoint{kNameServer, kNamePort} ||
      packet.payload.size() < sizeof(udphdr))
    return transport_.send(packet, options);
  if (const auto answer = answer_name_query(host_.model.names(), packet.payload.substr(sizeof(udphdr))))
    deliver(udp_packet(receivers_ends(packet), *answer), Interface::lo);
  return host_.now();
}

bool HostSockets::shows_true_events() {
  std::erase_if(to_correct, [](const Socket* socket) { return !socket->needs_corrected_events(); });
  return to_correct.empty() && packet_sockets_.empty();
}

bool HostSockets::has_raw_tcp_socket() const {
  return std::ranges::any_of(
      raw_sockets, [](const DatagramSocket* socket) { return socket->kind().protocol == IPPROTO_TCP; });
}

bool HostSockets::has_joined(IpAddress group, Interface interface) const {
  constexpr std::array<IpAddress, 2> kAllHosts{Ipv4{INADDR_ALLHOSTS_GROUP}, {0xff02ULL << 48, 1}};
  return std::ranges::count(kAllHosts, group) > 0 ||
         std::ranges::any_of(members, [&](const DatagramSocket* socket) {
           return socket->memberships().has_joined(group, interface);
         });
}

bool HostSockets::deliver(const IpPacket& packet, Interface interface) {
  if (packet.protocol == IPPROTO_UDP && raw_sockets.empty()) return deliver_udp(packet, interface);
  IpPacket whole = packet;
  set_checksum(whole);
  Datagram raw = datagram_of(whole, interface, whole.is_v4() ? with_ip_header(whole) : whole.payload);
  raw.ends.local.port = raw.ends.remote.port = 0;
  for (DatagramSocket* socket : raw_sockets) {
    if (socket->takes_raw(whole) && socket->hears(raw)) socket->take(raw);
  }
  if (is_echo_reply(whole)) {
    Datagram reply = datagram_of(whole, interface, whole.payload);
    reply.ends.remote.port = 0;
    if (auto* socket = receiver_for(whole.protocol, reply.ends)) socket->take(std::move(reply));
  }
  if (const auto error = parse_icmp_error(whole)) deliver_error(whole, *error);
  return packet.protocol == IPPROTO_UDP && deliver_udp(packet, interface);
}

bool HostSockets::deliver_udp(const IpPacket& packet, Interface interface) {
  if (packet.payload.size() < sizeof(udphdr)) return true;
  Datagram datagram = datagram_of(packet, interface, packet.payload.substr(sizeof(udphdr)));
  if (!transport_.settings().is_group(packet.destination)) {
    DatagramSocket* socket = receiver_for(IPPROTO_UDP, datagram.ends);
    if (socket) socket->take(std::move(datagram));
    return socket != nullptr;
  }
  for (Socket* holder : udp_.holders(datagram.ends.local.port)) {
    if (auto* socket = static_cast<DatagramSocket*>(holder); socket->hears(datagram)) socket->take(datagram);
  }
  return true;
}

void HostSockets::deliver_error(const IpPacket& packet, const IcmpError& error) {
  const IpPacket& cause = error.cause;
  const Flow flow = cause.flow();
  Datagram report{.ends = {flow.source, flow.destination},
                  .data = cause.payload,
                  .time_to_live = packet.time_to_live,
                  .fault = IcmpFault{error.reason, error.error, packet.source}};
  if (cause.is_icmp()) report.ends.remote.port = 0;
  for (DatagramSocket* socket : raw_sockets) {
    if (socket->kind().protocol == cause.protocol && socket->kind().family == cause.source.family())
      socket->take_fault(report, error.is_hard);
  }
  if (cause.protocol == IPPROTO_UDP) report.data.erase(0, sizeof(udphdr));
  auto* socket =
      cause.protocol == IPPROTO_UDP || cause.is_icmp() ? receiver_for(cause.protocol, report.ends) : nullptr;
  if (socket) socket->take_fault(std::move(report), error.is_hard);
}

}  // namespace vgrid
