// The time on a core that each of some threads with equal claims has had. One counter serves them all, so a
// change of their rate costs the same however many they are.
#pragma once

#include "core/units.h"

namespace vgrid {

class ShareCounter {
 public:
  explicit ShareCounter(Instant now) : since_(now), steady_since_(now) {}

  long double rate() const { return rate_; }

  /// In nanoseconds. A time before the last change of rate is estimated from the mean rate since the
  /// runnable threads last changed.
  long double at(Instant time) const {
    const bool is_past = time < since_ && steady_since_ < since_;
    const long double rate = is_past ? (share_ - steady_share_) / (since_ - steady_since_).count() : rate_;
    return share_ + rate * (time - since_).count();
  }

  /// For a change of the host's other load.
  void set_rate(Instant now, long double rate) {
    share_ = at(now);
    since_ = now;
    rate_ = rate;
  }
  /// For a change of the runnable threads.
  void restart(Instant now, long double rate) {
    set_rate(now, rate);
    steady_since_ = now;
    steady_share_ = share_;
  }

 private:
  long double share_ = 0;
  long double rate_ = 0;
  long double steady_share_ = 0;
  Instant since_;
  Instant steady_since_;
};

}  // namespace vgrid
