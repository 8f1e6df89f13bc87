// What RED and CoDel do to one flow in the flow model: they drop or mark a segment before the queue is full.
#pragma once

#include <cmath>

#include "netsim/flow/channels.h"

namespace vgrid::flow {

class EarlyDrops {
 public:
  /// Whether one of a chunk's segments is hit. `own_wait` is the time that the flow's backlog will take.
  bool strikes(const Channel& channel, Duration own_wait, std::size_t segments, Instant now,
               RandomStream& random) {
    if (channel.spec.qdisc == Qdisc::fifo) return false;
    if (channel.spec.qdisc != Qdisc::red) return is_overdue(own_wait, now);
    // The chance rises to 2% between a third of the threshold and all of it.
    const double fill = channel.queued() / static_cast<double>(channel.spec.red_threshold().count);
    const double chance = fill >= 1 ? 1 : 0.02 * (3 * fill - 1) / 2;
    return chance > 0 && random.fraction() >= std::pow(1 - chance, segments);
  }

 private:
  // CoDel strikes once the wait has stayed above its target for an interval, and then ever more often (RFC
  // 8289).
  bool is_overdue(Duration wait, Instant now) {
    constexpr Duration kTarget = 5ms;
    constexpr Duration kInterval = 100ms;
    if (wait <= kTarget || next_strike_ == kNever) {
      next_strike_ = wait <= kTarget ? kNever : now + kInterval;
      strikes_ = 0;
    }
    if (now < next_strike_) return false;
    next_strike_ = now + scaled(kInterval, 1 / std::sqrt(++strikes_));
    return true;
  }

  Instant next_strike_ = kNever;
  int strikes_ = 0;
};

}  // namespace vgrid::flow
