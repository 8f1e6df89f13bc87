#include "netsim/tcp/rtt_estimator.h"

#include <algorithm>

#include "netsim/tcp/linux_rules.h"

namespace vgrid::tcp {

void RttEstimator::add(Duration sample, Range unacknowledged) {
  sample = std::max<Duration>(sample, 1us);
  if (!has_sample()) {
    smoothed_ = sample;
    deviation_ = sample / 2;
    round_end_ = unacknowledged.end;
  } else {
    // Linux keeps a round trip that suddenly falls from raising the timeout.
    const Duration change = abs(sample - smoothed_) - deviation_;
    deviation_ += sample < smoothed_ && change > 0s ? change / 32 : change / 4;
    smoothed_ += (sample - smoothed_) / 8;
  }
  margin_in_round_ = std::max({margin_in_round_, 4 * deviation_, kTimeoutMargin});
  margin_ = std::max(margin_, margin_in_round_);
  if (unacknowledged.start <= round_end_) return;
  margin_ -= (margin_ - margin_in_round_) / 4;
  margin_in_round_ = {};
  round_end_ = unacknowledged.end;
}

void RttEstimator::note_latest(Duration sample, Instant now) {
  constexpr Duration kMemory = 300s;
  latest_ = std::max<Duration>(sample, 1us);
  if (least_ > 0s && latest_ > least_ && now - least_seen_ < kMemory) return;
  least_ = latest_;
  least_seen_ = now;
}

Duration RttEstimator::timeout() const {
  return has_sample() ? std::min(smoothed_ + margin_, kLongestTimeout) : kFirstTimeout;
}

}  // namespace vgrid::tcp
