#include "netsim/tcp/congestion_control.h"

#include <algorithm>
#include <cmath>

namespace vgrid::tcp {
namespace {

constexpr double kC = 0.4;
constexpr double kBeta = 0.7;
constexpr double kRenoAlpha = 3 * (1 - kBeta) / (1 + kBeta);
constexpr std::uint32_t kLeastWindowForHystart = 16;

}  // namespace

std::uint32_t CongestionControl::threshold_after_loss(std::uint32_t window) {
  // A flow that loses earlier than last time leaves room for the newcomer.
  window_at_loss_ = window < window_at_loss_ ? window * (1 + kBeta) / 2 : window;
  epoch_.reset();
  growth_due_ = 0;
  return std::max(static_cast<std::uint32_t>(window * (kind_ == Congestion::reno ? 0.5 : kBeta)), 2U);
}

void CongestionControl::start_over() {
  window_at_loss_ = 0;
  epoch_.reset();
}

std::uint32_t CongestionControl::growth(std::uint32_t window, std::uint32_t segments, Instant now,
                                        Duration round_trip) {
  const double target =
      kind_ == Congestion::reno ? window + 1 : cubic_target(window, segments, now, round_trip);
  growth_due_ += (target - window) / window * segments;
  const double whole = std::floor(growth_due_);
  growth_due_ -= whole;
  return static_cast<std::uint32_t>(whole);
}

// The window to have one round trip from now.
double CongestionControl::cubic_target(double window, double segments, Instant now, Duration round_trip) {
  if (!epoch_) {
    const double plateau = std::max(window_at_loss_, window);
    epoch_ = Epoch{0s, now, plateau, std::cbrt((plateau - window) / kC), window};
  }
  // Time in which the window was not in use does not age the curve.
  epoch_->age += std::min(now - epoch_->last_growth, round_trip);
  epoch_->last_growth = now;

  const double past_plateau = to_seconds(epoch_->age + round_trip) - epoch_->seconds_to_plateau;
  epoch_->reno_window += kRenoAlpha * segments / window;
  const double aim = std::max(epoch_->plateau + kC * std::pow(past_plateau, 3), epoch_->reno_window);
  // Before any loss there is no plateau to be careful of, and Linux grows by at least 5% a round trip.
  return std::clamp(aim, window_at_loss_ > 0 ? window : 1.05 * window, 1.5 * window);
}

// HyStart ends slow start when a train of acknowledgements fills half a round trip, or queues build up.
bool CongestionControl::finds_path_full(std::uint32_t window, Instant now, Duration round_trip) {
  least_round_trip_ = std::min(least_round_trip_, round_trip);
  const bool may_end = kind_ == Congestion::cubic && window >= kLeastWindowForHystart;
  if (now - round_.last_in_train <= 2ms) {
    round_.last_in_train = now;
    if (now - round_.start > (least_round_trip_ + 1ms) / 2) return may_end;
  }
  round_.least_round_trip = std::min(round_.least_round_trip, round_trip);
  const Duration margin = std::clamp<Duration>(least_round_trip_ / 8, 4ms, 16ms);
  return ++round_.samples > 8 && round_.least_round_trip > least_round_trip_ + margin && may_end;
}

}  // namespace vgrid::tcp
