// The sending half of an established connection. It passes each acknowledgement to its parts, and runs the
// timers for what is not acknowledged.
#pragma once

#include "netsim/tcp/transmitter.h"

namespace vgrid::tcp {

class Sender {
 public:
  /// What the handshake has found.
  struct Agreement {
    std::uint32_t segment_size;
    std::size_t peer_window;
    bool uses_ecn;
    std::optional<Duration> round_trip;
    /// How often the SYN had to be repeated.
    int timeouts;
  };

  /// `options` may change, and `on_options_changed` must then be called.
  Sender(const StreamOptions& options, const Agreement& agreement, RandomStream& random, Instant now,
         Transmitter::Output output);
  Sender(const Sender&) = delete;

  const Scoreboard& board() const { return board_; }
  const RttEstimator& rtt() const { return rtt_; }
  /// Whether all that was written has been acknowledged.
  bool is_idle() const { return board_.empty() && !transmitter_.has_unsent(); }
  bool has_sent_all() const { return !transmitter_.has_unsent(); }
  std::size_t room() const { return buffer_.room(); }
  bool is_writable(std::size_t more) const {
    return buffer_.is_writable(more) ||
           (is_refilling_ && more == 0 && room() > 0 && buffer_.has_little_unsent(0));
  }

  void write(const ByteRope& bytes, Instant now);
  void finish(Instant now);
  /// The program has closed its socket, so the sender gives up sooner.
  void orphan() { is_orphan_ = true; }
  void on_options_changed(Instant now);
  /// Nothing is sent until `push`, so that it can acknowledge the data that came with this.
  void on_ack(const Feedback& feedback, Instant now);
  void push(Instant now);

  /// When `on_timer` is due. Probes of a closed window can go on for ever, so they have a time of their own.
  Instant deadline() const;
  Instant window_probe_due() const { return window_probe_due_; }
  enum class Verdict { go_on, probe_window, give_up };
  Verdict on_timer(Instant now);

  void describe(StreamStatistics& statistics, Instant now) const;

 private:
  /// What the sender's time goes on.
  enum class Limit { idle, network, peer_window, send_buffer };

  CongestionControl::Context context();
  void note_peer_window(std::size_t window);
  void grow_buffer();
  void make_room_for_writer(Instant now);
  void measure(const Scoreboard::Receipt& receipt, const Feedback& feedback, Instant now);
  Duration timeout() const { return backed_off(rtt_.timeout(), doublings_); }
  void plan_tail_probe(Instant now);
  void probe_tail(Instant now);
  Verdict on_timeout(Instant now);
  Verdict probe_window(Instant now);
  /// The time, or else the end of TCP_USER_TIMEOUT if that comes first.
  Instant within_user_timeout(Instant time) const;
  void note_limit(Instant now);

  const StreamOptions& options_;
  RandomStream& random_;
  std::uint32_t agreed_segment_size_;
  std::uint32_t segment_size_;
  std::size_t widest_peer_window_ = 0;
  Offset window_end_;
  SendBuffer buffer_;
  Scoreboard board_;
  RttEstimator rtt_;
  Congestion algorithm_;
  std::unique_ptr<CongestionControl> control_;
  Recovery recovery_;
  Transmitter transmitter_;
  bool is_orphan_ = false;
  /// The first is by the measure of poll. A writer that does not ask poll goes on to the second.
  bool has_filled_buffer_ = false;
  bool has_used_all_room_ = false;
  Instant refill_due_ = kNever;
  bool is_refilling_ = false;
  std::uint32_t delivered_with_mark_ = 0;

  Instant timeout_due_ = kNever;
  Instant tail_probe_due_ = kNever;
  Instant window_probe_due_ = kNever;
  int doublings_ = 0;
  /// These have had no answer.
  int timeouts_ = 0;
  int window_probes_ = 0;
  /// The first timeout or window probe since the last progress.
  Instant stalled_since_ = kNever;

  Limit limit_ = Limit::idle;
  Instant limit_since_;
  std::array<Duration, 4> time_by_limit_{};
};

}  // namespace vgrid::tcp
