// Takes the connections to a host's NFS port, and hands each request to its file system once a core has had
// time for it.
#pragma once

#include "interpose/net/host_sockets.h"
#include "interpose/nfs/export.h"

namespace vgrid::nfs {

class Server {
 public:
  Server(HostContext& host, HostSockets& sockets);
  Server(const Server&) = delete;

  void crash();
  void reboot();
  Duration cpu_time() const { return cpu_time_; }
  /// By the numbers of their file systems.
  const std::map<std::size_t, Export>& exports() const { return exports_; }

 private:
  struct Connection {
    std::unique_ptr<Channel> channel;
    /// Known from its first request on.
    std::optional<Envelope> sender;
    std::deque<std::pair<Envelope, Request>> waiting;
    std::unique_ptr<HostModel::Work> work;
  };
  /// A file system's number, and a client.
  using Peer = std::pair<std::size_t, HostId>;

  void accept(std::unique_ptr<Stream> stream);
  void take(std::uint64_t number, const Record& record);
  void serve_next(std::uint64_t number);
  void end(std::uint64_t number);

  HostContext& host_;
  std::map<std::size_t, Export> exports_;
  std::map<std::uint64_t, Connection> connections_;
  std::uint64_t accepted_ = 0;
  Duration cpu_time_{};
  /// The connection that each uses now.
  std::map<Peer, std::uint64_t> current_;
  /// For those that have not been heard of since the last boot.
  std::map<Peer, Timer> leases_;
};

}  // namespace vgrid::nfs
