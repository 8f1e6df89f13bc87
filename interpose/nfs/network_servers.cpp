#include "interpose/nfs/network_servers.h"

namespace vgrid::nfs {
namespace {

// These are the defaults of Linux's client.
constexpr Duration kReconnectPause = 3s;
constexpr Keepalive kClientKeepalive{60s, 60s, 3};
constexpr std::uint32_t kFirstPort = 665;
constexpr std::uint32_t kPorts = 1024 - kFirstPort;

}  // namespace

NetworkServers::NetworkServers(HostContext& host, Transport& transport, const FileSystemFacts& facts)
    : host_(host), transport_(transport), envelope_{facts.number, host.facts().id} {
  for (const IpAddress address : facts.servers) peers_.emplace_back(host, address);
}

void NetworkServers::send(std::size_t server, Request request, Answer answer) {
  Peer& peer = peers_.at(server);
  peer.unanswered[++envelope_.number] = {std::move(request), std::move(answer)};
  if (peer.channel) return transmit(peer, envelope_.number);
  if (!peer.retry.pending()) connect(peer);
}

void NetworkServers::transmit(Peer& peer, std::uint64_t number) {
  peer.channel->send([this, &peer, number] {
    Envelope envelope = envelope_;
    envelope.number = number;
    envelope.first_unanswered = peer.unanswered.begin()->first;
    return Record::of(envelope, peer.unanswered.at(number).first);
  });
}

void NetworkServers::connect(Peer& peer) {
  const auto source = transport_.settings().source_towards(peer.address);
  if (!source || transport_.send_error(peer.address) != 0) return reconnect(peer, kReconnectPause);
  FourTuple ends{{*source}, {peer.address, kPort}};
  for (std::uint32_t tries = 0; tries == 0 || transport_.in_use(ends); ++tries) {
    if (tries == kPorts) return reconnect(peer, kReconnectPause);
    ends.local.port = kFirstPort + connections_++ % kPorts;
  }
  const StreamOptions options{.host = host_.net_settings,
                              .no_delay = true,
                              .keepalive = kClientKeepalive,
                              .user_timeout = kClientKeepalive.interval * kClientKeepalive.probes};
  peer.channel = std::make_unique<Channel>(
      host_.worker.events, host_.facts().owner, transport_.connect(ends, options),
      [&peer](const Record& record) { take(peer, record); },
      [this, &peer] { reconnect(peer, peer.channel->was_established() ? 0s : kReconnectPause); });
  // The server must learn whose connection this is, or the client's lease would run out.
  if (peer.unanswered.empty())
    peer.unanswered[++envelope_.number] = {{Operation::measure_space}, [](const Reply&) {}};
  for (const auto& [number, waiting] : peer.unanswered) transmit(peer, number);
}

void NetworkServers::reconnect(Peer& peer, Duration pause) {
  peer.channel.reset();
  peer.retry.set(later(host_.now(), pause), [this, &peer] { connect(peer); });
}

void NetworkServers::take(Peer& peer, const Record& record) {
  const auto [number, reply] = record.as_reply();
  if (const auto waiting = peer.unanswered.extract(number)) waiting.mapped().second(reply);
}

void NetworkServers::crash() {
  ++envelope_.boot;
  for (Peer& peer : peers_) {
    peer.channel.reset();
    peer.retry.cancel();
    peer.unanswered.clear();
  }
}

}  // namespace vgrid::nfs
