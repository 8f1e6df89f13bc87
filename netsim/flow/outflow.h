// Carries one direction of a TCP connection. What the sender has put into the network, and its bottleneck has
// not yet carried, waits here. It drains at the flow's max-min rate, and leaves in chunks of as many segments
// as the sender says may wait for each other. Each chunk then crosses the whole path in one event.
#pragma once

#include "netsim/flow/channels.h"
#include "netsim/flow/early_drops.h"
#include "netsim/tcp/segment.h"

namespace vgrid::flow {

class FlowNode;

class Outflow : public std::enable_shared_from_this<Outflow> {
 public:
  Outflow(FlowNode& node, const FourTuple& ends);
  Outflow(const Outflow&) = delete;

  /// Returns when the segments will have left the host.
  Instant send(tcp::Segment segments);
  /// Takes the backlog off the links.
  void leave();

 private:
  struct Waiting {
    tcp::Segment segments;
    /// When the queues of other flows, which it has met, let it go.
    Instant clear_at;
  };

  const std::shared_ptr<const Path>& route();
  void send_bare(tcp::Segment segment, std::shared_ptr<const Path> path);
  /// Drops what the bottleneck's queue has no room for. Returns whether anything is left.
  bool fit_into_queue(tcp::Segment& segments, const Path& path, Instant departure) const;
  void join();
  void catch_up();
  void plan();
  /// These two count segments.
  std::size_t chunk_limit();
  Waiting take(std::size_t count);
  void depart(std::size_t count);
  /// Returns whether anything is left.
  bool survives(tcp::Segment& chunk);
  Channel& bottleneck(const Path& path) const;
  void set_rate(double rate);
  void record_backlog();

  FlowNode& node_;
  Channels& channels_;
  EventQueue& events_;
  FourTuple ends_;
  /// The way that new segments take, and the version of the routes and the peer that it is for.
  std::shared_ptr<const Path> route_;
  std::pair<std::uint64_t, std::optional<NodeId>> routed_for_;

  std::deque<Waiting> waiting_;
  /// As on the wire.
  std::uint64_t backlog_ = 0;
  /// Set while there is a backlog.
  std::shared_ptr<const Path> path_;
  Channels::Listeners::iterator listener_;
  Sharing::Flow flow_;
  double rate_ = 0;
  /// What has drained of the next chunk, and when that was last counted.
  double drained_bits_ = 0;
  Instant counted_{};
  Timer departure_;
  /// Neither chunks nor bare acknowledgements overtake their own kind.
  Instant last_chunk_arrives_{};
  Instant last_bare_arrives_{};

  /// The segments that will get through before the next is lost, and the loss that this was drawn for.
  double good_segments_ = 0;
  double drawn_for_ = -1;
  EarlyDrops early_drops_;
  /// The channel whose queue counts the backlog, and with how many bytes.
  std::pair<Channel*, double> recorded_backlog_{};
};

}  // namespace vgrid::flow
