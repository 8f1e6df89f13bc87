// A client's connections to the servers of one file system. As on a hard mount, a request waits for as long
// as it takes, and is sent again on each new connection.
#pragma once

#include <map>

#include "interpose/nfs/channel.h"
#include "interpose/task/host_context.h"

namespace vgrid::nfs {

class NetworkServers : public Servers {
 public:
  NetworkServers(HostContext& host, Transport& transport, const FileSystemFacts& facts);

  std::size_t count() const override { return peers_.size(); }
  void send(std::size_t server, Request request, Answer answer) override;
  void crash() override;

 private:
  struct Peer {
    Peer(HostContext& host, IpAddress its_address)
        : address(its_address), retry(host.worker.events, host.facts().owner, true) {}

    IpAddress address;
    std::unique_ptr<Channel> channel;
    Timer retry;
    std::map<std::uint64_t, std::pair<Request, Answer>> unanswered;
  };

  void connect(Peer& peer);
  void transmit(Peer& peer, std::uint64_t number);
  static void take(Peer& peer, const Record& record);
  void reconnect(Peer& peer, Duration pause);

  HostContext& host_;
  Transport& transport_;
  Envelope envelope_;
  std::deque<Peer> peers_;
  std::uint32_t connections_ = 0;
};

}  // namespace vgrid::nfs
