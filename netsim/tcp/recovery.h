// Moves a sender through the phases of congestion, and tells its congestion control of each. It takes a
// reduction back if timestamps (RFC 3522) or duplicate SACKs (RFC 3708) show that nothing was lost.
#pragma once

#include "netsim/tcp/congestion_control.h"

namespace vgrid::tcp {

/// An acknowledgement, with its numbers as offsets.
struct Feedback {
  Offset in_order = 0;
  Offset window_end = 0;
  std::span<const Range> sacks;
  /// What the peer has received twice.
  std::optional<Range> duplicate;
  std::optional<std::uint32_t> echoed_timestamp;
  bool echoes_congestion = false;
  bool has_data = false;
};

class Recovery {
 public:
  /// `control` may be replaced at any time.
  Recovery(const CongestionControl::Context& context, const std::unique_ptr<CongestionControl>& control)
      : context_(context), board_(context.board), control_(control) {}

  CongestionPhase phase() const { return phase_; }
  /// When `on_reordering_timeout` is due.
  Instant reordering_deadline() const { return reordering_deadline_; }
  /// A tail-loss probe repeats the last segment, so that the loss of a burst's end shows (RFC 8985).
  bool may_probe_tail() const;
  std::uint32_t reported_duplicates() const { return reported_duplicates_; }
  /// Whether the next new data must tell the peer that the window has shrunk.
  bool take_news_of_reduction() { return std::exchange(has_reduced_, false); }

  /// Returns how many segments have now been found lost.
  std::uint32_t on_ack(const Feedback& feedback, bool advances, Instant now);
  void on_reordering_timeout(Instant now);
  /// `is_first` unless the last timeout has had no answer.
  void on_timeout(Instant now, bool is_first);
  void note_repetition(std::uint32_t segments, Instant now);
  void note_tail_probe(bool repeats) { tail_probe_ = {board_.sent(), repeats}; }

 private:
  /// What can still show that the last reduction was needless.
  struct Doubt {
    Offset from;
    std::optional<std::uint32_t> first_timestamp;
    /// The repeated segments that the peer has not reported as duplicates.
    std::int64_t unexplained = 0;
  };
  struct TailProbe {
    Offset end;
    bool repeats;
  };

  void take_duplicate(Range duplicate);
  void judge_tail_probe(const Feedback& feedback, bool advances);
  bool was_needless(const Feedback& feedback, bool advances) const;
  std::uint32_t detect_losses(Instant now);
  void enter(CongestionPhase phase);

  CongestionControl::Context context_;
  Scoreboard& board_;
  const std::unique_ptr<CongestionControl>& control_;
  CongestionPhase phase_ = CongestionPhase::open;
  /// The phase ends when all that was sent before it has arrived.
  Offset until_ = 0;
  bool has_reduced_ = false;
  std::optional<Doubt> doubt_;
  std::optional<TailProbe> tail_probe_;
  Instant reordering_deadline_ = kNever;
  /// How long a segment may be late, in quarters of a round trip. Each round trip with a needless repetition
  /// adds one, which lasts for 16 recoveries.
  struct Patience {
    int quarters = 1;
    int recoveries_left = 0;
    Offset raised_until = 0;
  } patience_;
  std::uint32_t reported_duplicates_ = 0;
};

}  // namespace vgrid::tcp
