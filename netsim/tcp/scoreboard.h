// What a sender has sent and the peer has not yet acknowledged in order. Each part is in flight, lost, or
// selectively acknowledged. Losses are found by time, with RACK (RFC 8985).
//
// It keeps a record for each burst, which is split where its segments' fates differ. No operation goes
// through the whole window, except after a timeout. Counts are of segments.
#pragma once

#include <map>
#include <set>

#include "netsim/tcp/delivery_rate.h"
#include "netsim/tcp/segment.h"

namespace vgrid::tcp {

class Scoreboard {
 public:
  /// What one acknowledgement has told.
  struct Receipt {
    std::uint32_t delivered = 0;
    /// Whether it acknowledges more in order than before.
    bool advances = false;
    /// The times since the oldest and the newest of its segments were sent. Repeated segments give none, as
    /// either copy may have arrived.
    std::optional<Duration> longest_round_trip;
    std::optional<Duration> shortest_round_trip;
    std::optional<DeliveryRate::Sample> rate;
  };
  struct Losses {
    std::uint32_t segments = 0;
    /// When more will count as lost, unless they arrive.
    Instant look_again = kNever;
  };

  Offset acknowledged() const { return acknowledged_; }
  Offset sent() const { return sent_; }
  bool empty() const { return acknowledged_ == sent_; }
  std::uint32_t outstanding() const { return in_flight_ + to_repeat_ + sacked_segments_; }
  std::uint32_t in_flight() const { return in_flight_; }
  std::uint32_t sacked() const { return sacked_segments_; }
  /// Those that are lost and not yet repeated, and those whose repetition is in flight.
  std::uint32_t to_repeat() const { return to_repeat_; }
  std::uint32_t repeated() const { return repeated_; }
  std::size_t bursts() const { return bursts_.size(); }
  /// When the first that has not arrived was last sent.
  Instant first_sent_at() const { return bursts_.empty() ? Instant{} : bursts_.begin()->second.sent_at; }
  /// How often a segment has arrived after one that was sent later.
  std::uint32_t reorderings() const { return reorderings_; }
  DeliveryRate& delivery() { return delivery_; }
  const DeliveryRate& delivery() const { return delivery_; }

  /// `has_fin` adds one sequence number to the `size` bytes.
  void add(std::size_t size, bool has_fin, std::uint32_t segment_size, Instant now);
  /// All offsets must be at most `sent()`.
  Receipt acknowledge(Offset in_order, std::span<const Range> sacks, Instant now, Duration least_round_trip);

  /// A segment is lost once one that was sent later has arrived, and `allowance` has passed.
  Losses detect_losses(Instant now, Duration allowance);
  std::uint32_t mark_lost_by_timeout(Instant now);
  /// Takes all that waits to be repeated for in flight again.
  void forget_losses();

  struct Repetition {
    Range range;
    std::uint32_t segment_size;
    std::uint32_t segments;
  };
  /// Note that up to `most` of the first lost segments, or the last segment, are sent again now.
  Repetition repeat_lost(std::uint32_t most, Instant now);
  std::optional<Repetition> repeat_last(Instant now);

 private:
  struct Burst {
    Offset start;
    std::uint32_t segment_size;
    Instant sent_at;
    DeliveryRate::Snapshot delivery;
    bool is_lost = false;
    bool was_repeated = false;
  };
  /// By their ends.
  using Bursts = std::map<Offset, Burst>;
  /// When a burst was sent, and its end.
  using SendOrder = std::pair<Instant, Offset>;
  struct Arrivals;

  std::uint32_t segments_in(const Bursts::value_type& burst) const;
  /// A burst is taken out of the counts and indexes while it changes.
  void enter(Bursts::iterator burst);
  void withdraw(Bursts::iterator burst);
  /// Returns the part before `at`, which must lie within the burst.
  Bursts::iterator split(Bursts::iterator burst, Offset at);
  void take_range(Range range, Arrivals& arrivals);
  void note_arrival(const Bursts::value_type& burst, Arrivals& arrivals);
  std::uint32_t mark_lost(Bursts::iterator burst);
  Repetition repeat(Bursts::iterator burst, Instant now);

  Offset acknowledged_ = 1;
  Offset sent_ = 1;
  Offset fin_ = UINT64_MAX;
  Bursts bursts_;
  Bursts sacked_;
  std::set<SendOrder> flying_;
  std::set<Offset> lost_;
  std::uint32_t in_flight_ = 0;
  std::uint32_t to_repeat_ = 0;
  std::uint32_t repeated_ = 0;
  std::uint32_t sacked_segments_ = 0;

  /// Of all that has arrived, what was sent last and how long it took, and the highest offset.
  SendOrder newest_arrival_{Instant::min(), 0};
  Duration newest_round_trip_{};
  Offset highest_arrival_ = 0;
  std::uint32_t reorderings_ = 0;
  DeliveryRate delivery_;
};

}  // namespace vgrid::tcp
