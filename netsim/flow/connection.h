// One end of a TCP connection in the flow model. It follows the same rules as the packet model's, but what it
// sends, acknowledges and repeats are chunks of many segments, which an Outflow times.
//
//   connection.cpp  opening, closing and resets
//   sender.cpp      what may be sent, and what an acknowledgement means
//   receiver.cpp    the window and when to acknowledge
#pragma once

#include "netsim/flow/outflow.h"
#include "netsim/flow/segment.h"
#include "netsim/tcp/congestion_control.h"
#include "netsim/tcp/keepalive.h"
#include "netsim/tcp/linux_rules.h"
#include "netsim/tcp/receive_buffer.h"

namespace vgrid::flow {

class FlowNode;

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(FlowNode& node, const FourTuple& ends, std::uint64_t incarnation, const StreamOptions& options);

  void call_peer();
  void answer_peer(const Segment& syn);
  void receive(const Segment& segment);
  /// Leaves the node without a word to the peer.
  void end(int error);
  /// The program has closed its socket.
  void abandon();
  const FourTuple& ends() const { return ends_; }
  std::uint64_t incarnation() const { return incarnation_; }

  // As in Stream.
  void observe(std::function<void()> changed) { changed_ = std::move(changed); }
  void configure(const StreamOptions& options);
  bool established() const { return established_; }
  int error() const { return error_; }
  StreamStatistics statistics() const;
  std::size_t send_room() const;
  void send(std::string_view bytes);
  void finish_sending();
  std::string_view received() const { return inbox_.content(); }
  void consume(std::size_t size);
  bool peer_finished() const { return peer_finished_; }
  void abort();

 private:
  struct Flight : Chunk {
    std::uint64_t number;
    Instant left_at;
  };

  Instant now() const { return events_.now(); }
  /// Sets a timer whose action may end the connection.
  void plan(Timer& timer, Instant time, void (Connection::*action)());
  void transmit(Segment segment);
  void greet();
  void establish(const Segment& segment);
  /// Ends a finished connection, and tells the sockets.
  void conclude();
  void watch_silence();
  void check_silence();

  void queue_bytes(std::uint64_t size);
  void push() { push_over(now(), now()); }
  void push_over(Instant first_at, Instant last_at);
  std::uint64_t sendable(std::uint64_t room) const;
  std::uint64_t in_network() const { return outflow_.backlog() + flying_bytes_; }
  void depart(Chunk chunk);
  void take_acknowledgement(const Segment& segment);
  void measure(Duration round_trip);
  void widen(const Flight& flight, Instant first_ack, Instant last_ack);
  void narrow();
  Duration timeout() const;
  void watch_flights();
  void check_flights();
  Instant tail_probe_due() const;
  Instant timeout_due() const;
  void probe_window();

  void take_chunk(const Segment& segment);
  void plan_acknowledgement(const Segment& segment, bool in_order);
  void acknowledge() { transmit({}); }
  void acknowledge_late();
  void describe_receipt(Segment& segment);

  FlowNode& node_;
  EventQueue& events_;
  FourTuple ends_;
  NodeId peer_;
  std::uint64_t incarnation_;
  std::uint32_t segment_;
  RandomStream random_;
  StreamOptions options_;
  std::function<void()> changed_;
  bool is_caller_ = false;
  bool established_ = false;
  bool handed_over_ = false;
  bool abandoned_ = false;
  bool ended_ = false;
  /// It has been aborted, and its reset follows what is already in the network.
  bool resetting_ = false;
  int error_ = 0;
  Instant last_arrival_{};
  tcp::KeepaliveClock keepalive_;
  Timer silence_;

  /// From `acknowledged_` on.
  tcp::ByteQueue outbox_;
  std::uint64_t acknowledged_ = 0;
  std::uint64_t sent_ = 0;
  std::uint64_t written_ = 0;
  bool finishing_ = false;
  std::uint64_t peer_window_end_ = 0;
  Outflow outflow_;
  std::deque<Flight> flying_;
  std::uint64_t flying_bytes_ = 0;
  std::deque<Span> lost_;
  std::uint64_t chunks_sent_ = 0;
  tcp::CongestionControl congestion_;
  // In segments.
  std::uint32_t window_ = tcp::kInitialWindow;
  std::uint32_t threshold_ = INT32_MAX;
  std::size_t widest_window_ = 0;
  /// Losses of what was sent before this are part of one that has been answered.
  std::uint64_t recovery_end_ = 0;
  bool timed_out_ = false;
  /// The end of the last tail probe. There is one at a time.
  std::uint64_t probed_until_ = 0;
  std::uint64_t round_end_ = 0;
  std::uint64_t peak_flight_ = 0;
  std::uint64_t peak_until_ = 0;
  std::uint64_t short_segment_end_ = 0;
  Instant corked_until_{};
  Instant last_sent_{};
  Instant last_progress_{};
  std::optional<Duration> round_trip_;
  Duration variation_{};
  Duration least_round_trip_{};
  int backoffs_ = 0;
  int probes_ = 0;
  int unanswered_probes_ = 0;
  std::uint32_t retransmissions_ = 0;
  Timer retransmission_;
  Timer persistence_;
  Timer cork_;

  tcp::ReceiveBuffer inbox_;
  std::uint64_t in_order_ = 0;
  std::map<std::uint64_t, std::string> beyond_;
  std::optional<std::uint64_t> peer_end_;
  bool peer_finished_ = false;
  std::uint64_t latest_number_ = 0;
  std::uint64_t window_end_ = 0;
  Duration peers_round_trip_{};
  std::optional<Instant> last_data_;
  int quick_acks_ = 0;
  std::uint64_t unacknowledged_segments_ = 0;
  /// Whether replies have been following requests closely enough to carry their acknowledgements.
  bool interactive_ = false;
  /// While set, an acknowledgement waits for the reader, and is to arrive as if it had left at this time.
  std::optional<Instant> acknowledge_as_of_;
  Timer acknowledgement_;
};

}  // namespace vgrid::flow
