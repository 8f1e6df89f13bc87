// A host's TCP connections. It finds the one for each segment, and gives each its clock, its timers and its
// way into the network.
#pragma once

#include <map>

#include "core/event_queue.h"
#include "netsim/tcp/connection.h"

namespace vgrid {

class TcpStack {
 public:
  /// What it needs of its host.
  struct Host {
    virtual ~Host() = default;
    virtual Bytes path_mtu(const FourTuple& ends) = 0;
    /// The way for one connection's segments.
    virtual tcp::Connection::Output output_for(const FourTuple& ends) = 0;
  };

  TcpStack(Host& host, EventQueue& events, Owner owner, std::uint64_t seed)
      : host_(host), events_(events), owner_(owner), seed_(seed) {}
  TcpStack(const TcpStack&) = delete;
  ~TcpStack() { drop_all(); }

  // As in Transport.
  bool in_use(const FourTuple& ends) const;
  bool holds_port(std::uint16_t port, const Transport::Conflict& conflicts) const;
  std::unique_ptr<Stream> connect(const FourTuple& ends, const StreamOptions& options);

  /// `ends` are as this host sees them.
  void receive(const FourTuple& ends, const tcp::Segment& segment);
  void note_unreachable(IpAddress peer);
  /// ICMP has told of an error in one connection.
  void note_error(const FourTuple& ends, int error);
  std::vector<TcpEntry> list() const;
  /// Fills in those that only TCP can know.
  void add_counters(NetCounters& counters) const;
  /// Ends all connections without a word to their peers, and restarts the counters.
  void drop_all();

  /// The sockets, which accept connections. May be null.
  TransportUser* user = nullptr;

 private:
  struct Entry;
  class Handle;
  /// So that the connections of one port lie together.
  struct ByPort {
    bool operator()(const FourTuple& a, const FourTuple& b) const {
      return std::tie(a.local.port, a) < std::tie(b.local.port, b);
    }
  };

  std::shared_ptr<Entry> add(const FourTuple& ends, const StreamOptions& options);
  void receive_stray(const FourTuple& ends, const tcp::Segment& segment);
  /// After any call to a connection, sets its timers or forgets it.
  void follow(Entry& entry);
  /// The same after something that its socket did not do, and must be told of.
  void follow_and_tell(const std::shared_ptr<Entry>& entry);

  Host& host_;
  EventQueue& events_;
  Owner owner_;
  std::uint64_t seed_;
  std::map<FourTuple, std::shared_ptr<Entry>, ByPort> entries_;
  std::uint64_t active_opens_ = 0;
  std::uint64_t passive_opens_ = 0;
  /// Of the connections that have ended.
  std::uint64_t retransmissions_ = 0;
};

}  // namespace vgrid
