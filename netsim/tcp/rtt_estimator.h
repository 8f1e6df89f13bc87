// The sender's view of the round trip, and the retransmission timeout that follows from it (RFC 6298).
#pragma once

#include "netsim/tcp/segment.h"

namespace vgrid::tcp {

class RttEstimator {
 public:
  /// `unacknowledged` tells it when a round trip has passed.
  void add(Duration sample, Range unacknowledged);
  /// Takes a sample that no delayed acknowledgement has lengthened.
  void note_latest(Duration sample, Instant now);

  bool has_sample() const { return smoothed_ > 0s; }
  /// These are zero until there is a sample.
  Duration smoothed() const { return smoothed_; }
  Duration deviation() const { return deviation_; }
  Duration least() const { return least_; }
  Duration latest() const { return latest_; }
  Duration timeout() const;

 private:
  Duration smoothed_{};
  Duration deviation_{};
  /// What the timeout adds to the round trip. It rises at once, but falls only once in a round trip.
  Duration margin_{};
  Duration margin_in_round_{};
  Offset round_end_ = 0;
  Duration least_{};
  Instant least_seen_{};
  Duration latest_{};
};

}  // namespace vgrid::tcp
