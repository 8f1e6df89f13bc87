// Measures how fast the network delivers a connection's segments, for BBR and TCP_INFO
// (draft-cheng-iccrg-delivery-rate-estimation).
#pragma once

#include <algorithm>
#include <optional>

#include "core/units.h"

namespace vgrid::tcp {

class DeliveryRate {
 public:
  /// The state when a segment is sent.
  struct Snapshot {
    std::uint64_t delivered = 0;
    Instant delivered_at{};
    /// When the segment that was delivered last had been sent.
    Instant interval_start{};
    bool is_application_limited = false;
  };
  struct Sample {
    double segments_per_second = 0;
    /// The count when the newest of its segments was sent.
    std::uint64_t delivered_before = 0;
    /// The sender had too little to send, so the path may be faster.
    bool is_application_limited = false;
  };

  std::uint64_t delivered() const { return state_.delivered; }
  /// The last sample that says something of the path.
  const Sample& latest() const { return latest_; }

  Snapshot on_sent(Instant now, bool was_idle) {
    if (was_idle) state_.delivered_at = state_.interval_start = now;
    return state_;
  }
  /// The samples are too low until these segments have arrived.
  void note_application_limit(std::uint32_t in_flight) {
    state_.is_application_limited = true;
    limited_until_ = state_.delivered + in_flight;
  }
  bool is_application_limited() const { return state_.is_application_limited; }

  /// `then` and `sent_at` are those of the newest of the segments.
  std::optional<Sample> on_delivered(std::uint32_t segments, const Snapshot& then, Instant sent_at,
                                     Instant now, Duration least_round_trip) {
    state_ = {state_.delivered + segments, now, sent_at,
              state_.is_application_limited && state_.delivered + segments <= limited_until_};
    // Acknowledgements can come in a rush, but data cannot arrive faster than it was sent.
    const Duration interval =
        std::max({sent_at - then.interval_start, now - then.delivered_at, Duration(1us)});
    if (interval < least_round_trip) return std::nullopt;
    const Sample sample{static_cast<double>(state_.delivered - then.delivered) / to_seconds(interval),
                        then.delivered, then.is_application_limited};
    if (!sample.is_application_limited || sample.segments_per_second >= latest_.segments_per_second)
      latest_ = sample;
    return sample;
  }

 private:
  Snapshot state_{.is_application_limited = true};
  std::uint64_t limited_until_ = 0;
  Sample latest_;
};

}  // namespace vgrid::tcp
