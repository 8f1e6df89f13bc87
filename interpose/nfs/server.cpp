#include "interpose/nfs/server.h"

namespace vgrid::nfs {
namespace {

/// The kernels' work on one request, on a core of speed 1x.
constexpr Duration kCostOfRequest = 20us;
/// Linux's lease. Keepalive probes stand for its renewals, and find a silent client after the same time.
constexpr Duration kLease = 90s;
constexpr Keepalive kServerKeepalive{60s, 10s, 3};

}  // namespace

Server::Server(HostContext& host, HostSockets& sockets) : host_(host) {
  for (const FileSystemFacts& facts : host.facts().file_systems) {
    if (facts.place_among_servers) exports_.try_emplace(facts.number, host, facts);
  }
  sockets.kernel_listener = {
      kPort,
      {.host = host.net_settings, .no_delay = true, .keepalive = kServerKeepalive, .user_timeout = kLease},
      [this](std::unique_ptr<Stream> stream) { accept(std::move(stream)); }};
}

void Server::accept(std::unique_ptr<Stream> stream) {
  const std::uint64_t number = ++accepted_;
  connections_[number].channel = std::make_unique<Channel>(
      host_.worker.events, host_.facts().owner, std::move(stream),
      [this, number](const Record& record) { take(number, record); }, [this, number] { end(number); });
}

void Server::take(std::uint64_t number, const Record& record) {
  Connection& connection = connections_.at(number);
  const Envelope& envelope = connection.waiting.emplace_back(record.as_request()).first;
  if (!connection.sender) {
    const Peer peer{envelope.file_system, envelope.client};
    connections_.erase(std::exchange(current_[peer], number));
    leases_.erase(peer);
  }
  connection.sender = envelope;
  if (!connection.work) serve_next(number);
}

void Server::serve_next(std::uint64_t number) {
  Connection& connection = connections_.at(number);
  Export& file_system = exports_.at(connection.sender->file_system);
  const Duration cost = file_system.is_local(connection.sender->client) ? 0s : host_.at_speed(kCostOfRequest);
  cpu_time_ += cost;
  connection.work = host_.model.compute({}, cost, [this, number, &connection, &file_system] {
    const auto finished = std::move(connection.work);
    const std::pair<Envelope, Request> next = std::move(connection.waiting.front());
    connection.waiting.pop_front();
    file_system.serve(next.first, next.second, [this, number, asked = next.first.number](const auto& make) {
      if (const auto open = connections_.find(number); open != connections_.end())
        open->second.channel->send([asked, make] { return Record::of(asked, make()); });
    });
    if (!connection.waiting.empty()) serve_next(number);
  });
}

// A client's connection ends only when it has crashed, or has been cut off for longer than its lease.
void Server::end(std::uint64_t number) {
  const std::optional<Envelope> sender = connections_.at(number).sender;
  connections_.erase(number);
  if (sender) exports_.at(sender->file_system).expire(sender->client);
}

void Server::crash() {
  connections_.clear();
  leases_.clear();
  for (auto& [number, file_system] : exports_) file_system.crash();
}

// A client finds out by its own keepalive probes, and then connects again.
void Server::reboot() {
  for (const auto& entry : current_) {
    const Peer peer = entry.first;
    leases_.try_emplace(peer, host_.worker.events, host_.facts().owner, true)
        .first->second.set(later(host_.now(), 2 * kLease),
                           [this, peer] { exports_.at(peer.first).expire(peer.second); });
  }
}

}  // namespace vgrid::nfs
