#include "netsim/tcp/cubic.h"

#include <cmath>

namespace vgrid::tcp {
namespace {

constexpr double kC = 0.4;
constexpr double kBeta = 717.0 / 1024;
constexpr double kRenoAlpha = 3 * (1 - kBeta) / (1 + kBeta);

}  // namespace

std::uint32_t Cubic::threshold_after_loss() {
  // A flow that loses earlier than last time leaves room for the newcomer.
  window_at_loss_ = window_ < window_at_loss_ ? std::floor(window_ * (1 + kBeta) / 2) : window_;
  epoch_.reset();
  return static_cast<std::uint32_t>(window_ * kBeta);
}

void Cubic::on_timeout(bool is_new) {
  Reno::on_timeout(is_new);
  window_at_loss_ = 0;
  least_round_trip_ = Duration::max();
  epoch_.reset();
  round_ = {};
  has_found_path_full_ = false;
}

// Idle time does not age the curve.
void Cubic::on_restart(Instant now, Duration idle) {
  Reno::on_restart(now, idle);
  if (epoch_) epoch_->start = std::min(epoch_->start + idle, now);
}

std::uint32_t Cubic::segments_for_growth(std::uint32_t acknowledged, Instant now) {
  const double window = window_;
  if (!epoch_) {
    const double plateau = std::max(window_at_loss_, window);
    epoch_ = Epoch{now, plateau, std::cbrt((plateau - window) / kC), window};
  }
  epoch_->reno_window += kRenoAlpha * acknowledged / window;
  if (std::exchange(epoch_->for_window, window_) == window_ && now - epoch_->worked_out < 32ms)
    return epoch_->needed;
  epoch_->worked_out = now;
  const Duration ahead = least_round_trip_ == Duration::max() ? 0s : least_round_trip_;
  const double past_plateau = to_seconds(now + ahead - epoch_->start) - epoch_->seconds_to_plateau;
  // The window to have one round trip from now, in whole segments as Linux counts it.
  const double target =
      std::max(epoch_->plateau + std::trunc(kC * std::pow(past_plateau, 3)), std::floor(epoch_->reno_window));
  const double needed = target > window ? window / (target - window) : 100 * window;
  // Before any loss there is no plateau to be careful of, and Linux grows by at least 5% a round trip.
  return epoch_->needed =
             static_cast<std::uint32_t>(std::max(window_at_loss_ > 0 ? needed : std::min(needed, 20.0), 2.0));
}

void Cubic::on_round_trip(const Scoreboard::Receipt& receipt, Instant now) {
  // Just after a loss, the queue is still full.
  if (!receipt.shortest_round_trip || (epoch_ && now - epoch_->start < 1s)) return;
  least_round_trip_ = std::min(least_round_trip_, *receipt.shortest_round_trip);
  if (has_found_path_full_ || window_ >= threshold_) return;
  has_found_path_full_ = is_path_full(receipt.delivered, *receipt.shortest_round_trip, now);
  if (has_found_path_full_) threshold_ = window_;
}

// The path is full when acknowledgements come close together for half a round trip, or when queues build up.
bool Cubic::is_path_full(std::uint32_t delivered, Duration round_trip, Instant now) {
  constexpr std::uint32_t kLeastWindow = 16;
  constexpr std::uint32_t kLeastSamples = 8;
  if (context_.board.acknowledged() > round_.end) round_ = {context_.board.sent(), now, now};
  if (window_ < kLeastWindow) return false;
  if (now - round_.last_close_ack <= 2ms) {
    round_.last_close_ack = now;
    const Duration for_bursts = scaled(1s, 4.0 * kLargestBurst / context_.segment_size / rate());
    if (now - round_.start > (least_round_trip_ + std::min<Duration>(for_bursts, 1ms)) / 2) return true;
  }
  round_.least_round_trip = std::min(round_.least_round_trip, round_trip);
  // An acknowledgement of many segments stands for one for each two.
  round_.samples += std::max(delivered / 2, 1U);
  const Duration margin = std::clamp<Duration>(least_round_trip_ / 8, 4ms, 16ms);
  return round_.samples > kLeastSamples && round_.least_round_trip > least_round_trip_ + margin;
}

}  // namespace vgrid::tcp
