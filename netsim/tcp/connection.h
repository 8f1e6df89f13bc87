// One end of a TCP connection, as Linux 6.1 has it (RFC 9293). This is the state machine: the handshake, what
// the header of each segment says, closing and resets. The data is the Sender's and the Receiver's.
//
// It does no I/O, and knows neither addresses nor the network model. Each call is told the time, segments go
// to a function, and the owner calls `on_timer` when it is due.
#pragma once

#include <utility>
#include "netsim/tcp/receiver.h"
#include "netsim/tcp/sender.h"

namespace vgrid::tcp {

class Connection {
 public:
  /// Takes a segment, and returns when it will have left the host. It must not call back into the connection.
  using Output = std::function<Instant(Segment segment)>;

  /// `first_sequence` is that of its SYN.
  Connection(const StreamOptions& options, Bytes path_mtu, std::uint32_t first_sequence, RandomStream random,
             Output output);
  Connection(const Connection&) = delete;

  void connect(Instant now);
  void answer(const Segment& syn, Instant now);
  void receive(const Segment& segment, Instant now);
  /// The network has said that the peer cannot be reached. That ends only a connection that is still opening.
  void note_unreachable(int error);
  /// Ends it without a word to the peer.
  void end(int error);

  /// `on_timer` is due at the earlier of these. The second is for what may repeat for ever while nothing
  /// happens.
  Instant deadline() const;
  Instant idle_deadline() const;
  void on_timer(Instant now);

  TcpState state() const { return state_; }
  /// In TIME_WAIT, since when.
  Instant closed_at() const { return closed_at_; }
  const StreamOptions& options() const { return options_; }

  // As in Stream.
  void configure(const StreamOptions& options, Instant now);
  void set_quick_ack(bool is_on, Instant now);
  bool established() const { return sender_.has_value(); }
  int take_soft_error() { return std::exchange(soft_error_, 0); }
  int error() const { return error_; }
  StreamStatistics statistics(Instant now) const;
  std::size_t send_room() const { return takes_writes() ? sender_->room() : 0; }
  bool is_writable(std::size_t more) const { return !takes_writes() || sender_->is_writable(more); }
  void send(const ByteRope& bytes, Instant now);
  void finish_sending(Instant now);
  const ByteRope& received() const { return receiver_.reassembly().ready(); }
  void consume(std::size_t size) { receiver_.reassembly().ready().drop(size); }
  void note_read(std::size_t size, Instant now);
  bool peer_finished() const { return receiver_.reassembly().has_fin(); }
  void abort(Instant now);
  /// The program has closed its socket.
  void abandon(Instant now);

 private:
  /// What the two SYNs have in common.
  struct Features {
    bool timestamps = true;
    bool sack = true;
    bool window_scale = true;
    bool ecn = false;
  };

  bool takes_writes() const { return state_ == TcpState::established || state_ == TcpState::close_wait; }
  bool is_open() const { return sender_ && state_ != TcpState::closed; }
  /// The largest segment that it takes, before options.
  std::uint32_t own_mss() const;
  /// The offsets nearest to the present ones, or nothing for what would lie before the SYN.
  std::optional<Offset> own_offset(std::uint32_t sequence) const;
  std::optional<Offset> peer_offset(std::uint32_t sequence) const;

  void send_syn(Instant now);
  void take_syn(const Header& syn);
  void receive_in_handshake(const Segment& segment, Instant now);
  void establish(const Header& header, Instant now);

  bool is_acceptable(const Segment& segment, Instant now);
  void take_reset(Offset start, Instant now);
  bool take_ack(const Segment& segment, Instant now);
  void follow_fins(Instant now);

  Instant transmit(Offset start, Segment segment, Instant now);
  void send_empty(Offset start, std::uint8_t flags, Instant now);
  void send_due_ack(Instant now);
  Instant keepalive_due() const;
  void keep_alive(Instant now);
  void time_out() { end(soft_error_ != 0 ? take_soft_error() : ETIMEDOUT); }

  StreamOptions options_;
  Bytes path_mtu_;
  RandomStream random_;
  Output output_;
  TcpState state_ = TcpState::closed;
  int error_ = 0;
  bool is_abandoned_ = false;
  /// What the network has said since the peer was last heard.
  int soft_error_ = 0;

  std::uint32_t first_sequence_;
  std::uint32_t peer_first_sequence_ = 0;
  Features features_;
  std::uint32_t peer_mss_ = kDefaultSegment;
  int peer_scale_ = 0;
  std::uint32_t peer_timestamp_ = 0;
  Instant syn_sent_at_{};
  Instant syn_due_ = kNever;
  int syn_timeouts_ = 0;

  Receiver receiver_;
  std::optional<Sender> sender_;
  /// The time of the call in progress, for the Sender's output.
  Instant now_{};

  Instant last_heard_{};
  int keepalive_probes_ = 0;
  Instant last_probed_{};
  Instant closed_at_{};
  /// The end of TIME_WAIT, or of a closed socket's wait for the peer's FIN.
  Instant expires_ = kNever;
  std::uint32_t segments_in_ = 0;
  std::uint32_t segments_out_ = 0;
};

}  // namespace vgrid::tcp
