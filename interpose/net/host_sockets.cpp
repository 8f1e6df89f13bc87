#include "interpose/net/host_sockets.h"

#include <netinet/ip_icmp.h>
#include <netinet/udp.h>

#include <algorithm>

#include "interpose/net/datagram_socket.h"
#include "interpose/net/name_server.h"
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
  return shared ? best[(ends.remote.address.bits + ends.remote.port) % best.size()] : best.back();
}

}  // namespace

HostSockets::HostSockets(HostContext& host, ProcessAccounting& process_accounting, Transport& transport,
                         int interface_socket)
    : host_(host),
      process_accounting_(process_accounting),
      interface_socket_(interface_socket),
      transport_(transport),
      tcp_(host.random.next() >> 32),
      udp_(host.random.next() >> 32),
      icmp_(0) {
  transport_.attach(this);
}

int HostSockets::mtu_towards(Ipv4 destination) const {
  return static_cast<int>(transport_.path_mtu(destination).count);
}

bool HostSockets::serves(std::uint16_t port) const {
  return !udp_.holders(port).empty() || std::ranges::any_of(tcp_.holders(port), &Socket::is_listening);
}

StreamSocket* HostSockets::listener_for(const FourTuple& ends) {
  return static_cast<StreamSocket*>(best_of(tcp_.holders(ends.local.port), ends, [](const Socket& socket) {
    return socket.is_listening() ? 1 : 0;
  }));
}

DatagramSocket* HostSockets::receiver_for(int protocol, const FourTuple& ends) {
  return static_cast<DatagramSocket*>(
      best_of(ports(protocol).holders(ends.local.port), ends, [&](const Socket& socket) {
        if (!socket.peer() || protocol != IPPROTO_UDP) return 1;
        return *socket.peer() == ends.remote ? 2 : 0;
      }));
}

HostSockets::Admission HostSockets::admit(const FourTuple& ends) {
  const StreamSocket* listener = listener_for(ends);
  if (!listener) return {Admission::Verdict::refuse};
  return {listener->has_room() ? Admission::Verdict::accept : Admission::Verdict::ignore,
          listener->options().for_stream()};
}

void HostSockets::accept(const FourTuple& ends, std::unique_ptr<Stream> stream) {
  if (StreamSocket* listener = listener_for(ends)) {
    listener->enqueue(ends, std::move(stream));
  } else {
    stream->abort();
  }
}

Instant HostSockets::send(const IpPacket& packet) {
  if (packet.protocol != IPPROTO_UDP || udp_ends(packet).local != Endpoint{kNameServer, kNamePort})
    return transport_.send(packet);
  if (const auto answer = answer_name_query(host_.model.names(), packet.payload.substr(sizeof(udphdr))))
    deliver(udp_packet(udp_ends(packet), *answer));
  return host_.now();
}

bool HostSockets::deliver(const IpPacket& packet) {
  if (packet.protocol == IPPROTO_ICMP) {
    deliver_icmp(packet);
    return true;
  }
  const FourTuple ends = udp_ends(packet);
  DatagramSocket* socket = receiver_for(IPPROTO_UDP, ends);
  if (socket)
    socket->take({ends, packet.payload.substr(sizeof(udphdr)), packet.time_to_live, packet.type_of_service});
  return socket != nullptr;
}

void HostSockets::deliver_icmp(IpPacket packet) {
  if (packet.payload.size() < sizeof(icmphdr)) return;
  // ns-3 leaves checksums out.
  set_icmp_checksum(packet.payload);
  const auto header = header_at<icmphdr>(packet.payload, 0);
  FourTuple ends{{packet.destination}, {packet.source}};
  for (DatagramSocket* socket : raw_sockets) {
    if (socket->lets_through(header.type)) socket->take({ends, with_ip_header(packet), packet.time_to_live});
  }
  if (header.type == ICMP_ECHOREPLY) {
    ends.local.port = ntohs(header.un.echo.id);
    if (auto* socket = receiver_for(IPPROTO_ICMP, ends))
      socket->take({ends, packet.payload, packet.time_to_live, packet.type_of_service});
  }
  const auto fault = parse_icmp_error(packet);
  if (!fault) return;
  if (auto* socket = receiver_for(fault->protocol, fault->ends)) socket->take_fault(*fault);
  if (fault->protocol != IPPROTO_ICMP) return;
  for (DatagramSocket* socket : raw_sockets) socket->take_fault(*fault);
}

}  // namespace vgrid
