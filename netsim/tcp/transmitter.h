// Cuts what a sender has to send into bursts, and sends each as soon as Linux would: when the two windows,
// Nagle's algorithm, TSO's wish for large bursts, and the Throttle allow.
#pragma once

#include <functional>

#include "netsim/tcp/recovery.h"
#include "netsim/tcp/send_buffer.h"
#include "netsim/tcp/throttle.h"

namespace vgrid::tcp {

class Transmitter {
 public:
  /// Completes the header of a segment that starts at the offset, and sends it. Returns when it will have
  /// left the host.
  using Output = std::function<Instant(Offset start, Segment segment)>;
  struct Parts {
    CongestionControl::Context context;
    const StreamOptions& options;
    SendBuffer& buffer;
    Recovery& recovery;
    const std::unique_ptr<CongestionControl>& control;
    const Offset& window_end;
  };
  /// What one `push` has sent.
  struct Sent {
    bool new_data = false;
    /// A repetition of the first segment that has not arrived.
    bool first_again = false;
  };

  Transmitter(const Parts& parts, bool uses_ecn, Instant now, Output output)
      : parts_(parts),
        board_(parts.context.board),
        uses_ecn_(uses_ecn),
        output_(std::move(output)),
        last_sent_(now) {}

  void finish() { is_finishing_ = true; }
  bool has_unsent() const { return parts_.buffer.unsent() > 0 || (is_finishing_ && !has_sent_fin_); }
  /// Whether the peer's window has no room for the next segment.
  bool is_stopped_by_peer() const;
  /// The program has added to the buffer. `was_empty` if all before had been sent.
  void note_write(Instant now, bool was_empty, bool has_filled_block);

  /// Sends all that may leave now, the lost segments first.
  Sent push(Instant now);
  /// When `push` can send more, though nothing arrives.
  Instant next_push() const { return next_push_; }
  /// These two take no heed of the congestion window. The first sends one segment, of as much as fits into
  /// the peer's window, and returns whether anything did.
  bool force_new_segment(Instant now);
  bool repeat_last_segment(Instant now);

  Instant next_release() const { return throttle_.release(); }
  void describe(StreamStatistics& statistics, Instant now) const;

 private:
  std::uint32_t segment() const { return parts_.context.segment_size; }
  std::uint32_t room_in_flight() const;
  std::size_t room_at_peer() const { return parts_.window_end - std::min(parts_.window_end, board_.sent()); }
  /// In bytes a second.
  double rate() const;
  bool is_paced() const { return parts_.control->needs_pacing() || parts_.options.max_pacing_rate; }
  std::uint32_t segments_in_burst() const;
  Duration harmless_wait() const;

  /// Nothing if the next burst must wait.
  std::optional<std::size_t> size_of_next_burst(Instant now, bool& is_window_full);
  bool holds_short_segment(Instant now);
  bool awaits_larger_burst(Instant now) const;
  bool is_throttled(std::size_t size, Instant now);
  void send_new(std::size_t size, Instant now);
  void send_again(const Scoreboard::Repetition& repetition, Instant now);
  void transmit(Offset start, Segment segment, Instant now);

  Parts parts_;
  Scoreboard& board_;
  bool uses_ecn_;
  Output output_;
  Throttle throttle_;
  Instant next_push_ = kNever;
  Instant last_sent_;
  bool is_finishing_ = false;
  bool has_sent_fin_ = false;
  /// A block that the program has just filled does not wait for a larger burst.
  bool is_urgent_ = false;
  Offset short_segment_end_ = 0;
  Instant corked_until_{};
  std::uint32_t segments_ = 0;
  std::uint32_t repeated_segments_ = 0;
  Bytes bytes_;
  Bytes repeated_bytes_;
};

}  // namespace vgrid::tcp
