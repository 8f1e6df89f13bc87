// BBR's test for a traffic policer. If two stretches of some round trips each lose a fifth of their segments
// and deliver at about the same rate, BBR keeps to that rate for a while. A queue that many flows overflow
// looks the same.
#pragma once

#include <cmath>
#include <optional>

#include "core/units.h"

namespace vgrid::tcp {

class PolicerWatch {
 public:
  struct Step {
    Instant now;
    /// Counted from the connection's start.
    std::uint64_t delivered;
    std::uint32_t newly_lost;
    bool is_new_round;
    bool is_application_limited;
  };

  /// In segments a second, once a policer has been found.
  std::optional<double> rate() const { return is_found_ ? last_rate_ : std::nullopt; }

  /// Returns whether the rate has been kept for long enough, and is now forgotten.
  bool on_ack(const Step& step) {
    constexpr int kRoundsKept = 48;
    constexpr int kLeastRounds = 4;
    if (step.is_new_round) ++stretch_.rounds;
    if (is_found_) {
      if (stretch_.rounds >= kRoundsKept) *this = {};
      return !is_found_;
    }
    stretch_.lost += step.newly_lost;
    if (stretch_.start == kNever) {
      stretch_ = step.newly_lost > 0 ? Stretch{step.now, step.delivered} : Stretch();
    } else if (step.is_application_limited || stretch_.rounds > 4 * kLeastRounds) {
      *this = {};
    } else if (stretch_.rounds >= kLeastRounds && step.newly_lost > 0) {
      judge(step);
    }
    return false;
  }

 private:
  struct Stretch {
    Instant start = kNever;
    std::uint64_t delivered_before = 0;
    std::uint64_t lost = 0;
    int rounds = 0;
  };

  void judge(const Step& step) {
    const std::uint64_t delivered = step.delivered - stretch_.delivered_before;
    if (delivered == 0 || 5 * stretch_.lost < delivered || step.now - stretch_.start < 1ms) return;
    const double rate = static_cast<double>(delivered) / to_seconds(step.now - stretch_.start);
    is_found_ = last_rate_ && std::abs(rate - *last_rate_) <= *last_rate_ / 8;
    last_rate_ = is_found_ ? (rate + *last_rate_) / 2 : rate;
    stretch_ = {step.now, step.delivered};
  }

  Stretch stretch_;
  std::optional<double> last_rate_;
  bool is_found_ = false;
};

}  // namespace vgrid::tcp
