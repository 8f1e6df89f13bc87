// What a TCP sender has put into the network and its bottleneck has not yet carried. It drains at the flow's
// max-min rate, and leaves in chunks, each as large as can be without changing the times.
#pragma once

#include "netsim/flow/channels.h"

namespace vgrid::flow {

/// Bytes of a stream. TCP would have sent them one segment after another, from `first_at` to `last_at`.
struct Span {
  std::uint64_t offset;
  std::uint64_t size;
  Instant first_at{};
  Instant last_at{};
  bool repeated = false;

  std::uint64_t end() const { return offset + size; }
};

struct Chunk : Span {
  /// How long the bottleneck took for it.
  Duration took{};
  bool lost = false;
  /// It waited longer than the bottleneck's queue allows, which would have cost a packet.
  bool overflowed = false;
  /// It waited for the sender's own link.
  bool held_back = false;
};

class Outflow {
 public:
  using Sink = std::function<void(const Chunk& chunk)>;

  Outflow(Channels& channels, EventQueue& events, NodeId from, NodeId to, std::uint32_t segment,
          RandomStream& random, Sink sink);
  Outflow(const Outflow&) = delete;
  ~Outflow() { leave(); }

  void add(const Span& span);
  /// All that the sender has in the network, its backlog included.
  void note_flight(std::uint64_t bytes) { flight_ = bytes; }
  void clear();
  std::uint64_t backlog() const { return backlog_; }

 private:
  void join();
  void leave();
  void catch_up();
  void plan();
  std::uint64_t chunk_size();
  std::uint64_t segments_in(std::uint64_t size) const { return (size + segment_ - 1) / segment_; }
  double bits_on_wire(std::uint64_t size) const;
  Chunk cut(std::uint64_t size);
  void judge_wait(Chunk& chunk);
  Channel& bottleneck() const;
  void set_rate(double rate);
  void record_backlog();
  void record_drops(const Chunk& chunk) const;

  Channels& channels_;
  EventQueue& events_;
  NodeId from_;
  NodeId to_;
  std::uint32_t segment_;
  RandomStream& random_;
  Sink sink_;

  std::deque<Span> waiting_;
  std::uint64_t backlog_ = 0;
  std::uint64_t flight_ = 0;
  /// Set while there is a backlog.
  std::shared_ptr<const Path> path_;
  Channels::Listeners::iterator listener_;
  Sharing::Flow flow_;
  double rate_ = 0;
  /// What has drained of the next chunk, and when that began and was last counted.
  double drained_bits_ = 0;
  Instant began_{};
  Instant counted_{};
  Timer departure_;

  /// The segments that will get through before the next is lost, and the loss that this was drawn for.
  double good_segments_ = 0;
  double drawn_for_ = -1;
  Instant queue_was_short_{};
  /// Where the backlog stands in the records, and with how many bytes.
  std::pair<LinkMeter*, double> recorded_backlog_{};
};

}  // namespace vgrid::flow
