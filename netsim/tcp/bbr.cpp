#include "netsim/tcp/bbr.h"

#include <cmath>

namespace vgrid::tcp {
namespace {

/// 2 / ln 2, the least gain that doubles the rate in each round trip.
constexpr double kStartupGain = 2.885;
constexpr std::array kCycle{1.25, 0.75, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0};
/// To pace just below the measured rate keeps the queue short.
constexpr double kPacingMargin = 0.99;
constexpr std::uint32_t kLeastWindow = 4;

}  // namespace

Bbr::Bbr(const Context& context, Instant now, std::uint32_t window)
    : CongestionControl(context),
      pacing_rate_(kPacingMargin * kStartupGain * window /
                   to_seconds(context.rtt.has_sample() ? context.rtt.smoothed() : 1ms)),
      round_start_(context.board.delivery().delivered()),
      least_round_trip_(context.rtt.has_sample() ? context.rtt.least() : Duration::max()),
      least_seen_(now),
      aggregation_{now} {}

double Bbr::pacing_gain() const {
  if (mode_ == Mode::startup) return kStartupGain;
  if (mode_ == Mode::drain) return 1 / kStartupGain;
  return mode_ == Mode::probe_bandwidth && !policer_.rate() ? kCycle.at(cycle_step_) : 1;
}

double Bbr::burst() const {
  const double segments =
      std::min(pacing_rate_ / 1024, static_cast<double>(kLargestBurst) / context_.segment_size);
  return std::max(std::floor(segments), pacing_rate_ * context_.segment_size * 8 < 1.2e6 ? 1.0 : 2.0);
}

double Bbr::flight_for(double gain, double more) const {
  const double on_path = least_round_trip_ == Duration::max()
                             ? kInitialWindow
                             : std::ceil(gain * bandwidth() * to_seconds(least_round_trip_));
  // An even number spares the wait for a delayed acknowledgement. A probe must add something to any window.
  const double even = 2 * std::ceil((on_path + std::floor(more) + 3 * burst()) / 2);
  return even + (mode_ == Mode::probe_bandwidth && cycle_step_ == 0 ? 2 : 0);
}

double Bbr::flight_at_release(std::uint32_t in_flight, const Ack& ack) const {
  const double arriving = bandwidth() * to_seconds(std::max(ack.next_release - ack.now, 0ns));
  return in_flight + (pacing_gain() > 1 ? burst() : 0) - std::floor(arriving);
}

void Bbr::on_ack(const Ack& ack) {
  const auto& sample = ack.receipt.rate;
  const bool is_new_round = sample && measure_bandwidth(*sample);
  if (sample &&
      policer_.on_ack({ack.now, context_.board.delivery().delivered(), ack.newly_lost, is_new_round,
                       sample->is_application_limited}) &&
      mode_ == Mode::probe_bandwidth)
    begin_cycle(ack.now);
  if (sample) measure_aggregation(ack, is_new_round);
  if (mode_ == Mode::probe_bandwidth) follow_cycle(ack);
  if (is_new_round && !sample->is_application_limited) look_for_plateau();
  if (mode_ == Mode::startup && has_filled_path_) {
    mode_ = Mode::drain;
    threshold_ = static_cast<std::uint32_t>(flight_for(1));
  }
  if (mode_ == Mode::drain && flight_at_release(context_.board.in_flight(), ack) <= flight_for(1))
    begin_cycle(ack.now);
  measure_round_trip(ack, is_new_round);

  const double rate = kPacingMargin * pacing_gain() * bandwidth();
  if (has_filled_path_ || rate > pacing_rate_) pacing_rate_ = rate;
  if (ack.receipt.delivered > 0) update_window(ack);
  if (mode_ == Mode::probe_round_trip) window_ = std::min(window_, kLeastWindow);
}

bool Bbr::measure_bandwidth(const DeliveryRate::Sample& sample) {
  constexpr std::uint64_t kRoundsRemembered = 10;
  const bool is_new_round = sample.delivered_before >= round_start_;
  if (is_new_round) {
    round_start_ = context_.board.delivery().delivered();
    ++round_;
    conserves_ = false;
  }
  if (sample.is_application_limited && sample.segments_per_second < fastest()) return is_new_round;
  while (!fastest_.empty() && fastest_.back().second <= sample.segments_per_second) fastest_.pop_back();
  if (fastest_.empty() || fastest_.back().first != round_)
    fastest_.emplace_back(round_, sample.segments_per_second);
  while (round_ - fastest_.front().first > kRoundsRemembered) fastest_.pop_front();
  return is_new_round;
}

void Bbr::measure_aggregation(const Ack& ack, bool is_new_round) {
  auto& [start, delivered, excess] = aggregation_;
  if (is_new_round && round_ % 5 == 0) excess = {0, excess[0]};
  double expected = std::floor(bandwidth() * to_seconds(ack.now - start));
  if (delivered <= expected) {
    start = ack.now;
    delivered = expected = 0;
  }
  delivered += ack.receipt.delivered;
  excess[0] = std::max(excess[0], std::min<double>(delivered - expected, window_));
}

// The path is full once three rounds have failed to raise the rate by a quarter.
void Bbr::look_for_plateau() {
  if (fastest() >= 1.25 * plateau_.bandwidth) {
    plateau_ = {fastest()};
  } else if (++plateau_.rounds >= 3) {
    has_filled_path_ = true;
  }
}

// A step takes a round trip. The faster one goes on until it has filled the path or caused a loss, and the
// slower one ends once the queue is gone.
void Bbr::follow_cycle(const Ack& ack) {
  const double gain = pacing_gain();
  const double flight = flight_at_release(ack.in_flight_before, ack);
  bool is_over = ack.now - cycle_step_began_ > least_round_trip_;
  if (gain > 1) is_over = is_over && (ack.newly_lost > 0 || flight >= flight_for(gain));
  if (gain < 1) is_over = is_over || flight <= flight_for(1);
  if (!is_over) return;
  cycle_step_ = (cycle_step_ + 1) % kCycle.size();
  cycle_step_began_ = ack.now;
}

// It starts at any step but the slower one, so that flows do not probe in step with each other.
void Bbr::begin_cycle(Instant now) {
  mode_ = Mode::probe_bandwidth;
  cycle_step_ = (2 + context_.random.next() % (kCycle.size() - 1)) % kCycle.size();
  cycle_step_began_ = now;
}

// When the least round trip is 10 s old, the sender all but empties the path for 200 ms to measure it again.
void Bbr::measure_round_trip(const Ack& ack, bool is_new_round) {
  const bool is_stale = ack.now - least_seen_ > 10s;
  if (const auto sample = ack.receipt.shortest_round_trip;
      sample && (*sample < least_round_trip_ || is_stale)) {
    least_round_trip_ = std::max<Duration>(*sample, 1us);
    least_seen_ = ack.now;
  }
  if (is_stale && !is_restarting_ && mode_ != Mode::probe_round_trip) {
    save_window();
    mode_ = Mode::probe_round_trip;
    probe_ends_ = kNever;
  }
  if (ack.receipt.delivered > 0) is_restarting_ = false;
  if (mode_ != Mode::probe_round_trip) return;
  Scoreboard& board = context_.board;
  board.delivery().note_application_limit(board.in_flight());
  if (probe_ends_ != kNever) {
    has_probed_for_a_round_ = has_probed_for_a_round_ || is_new_round;
    if (has_probed_for_a_round_) end_round_trip_probe_if_due(ack.now);
  } else if (board.in_flight() <= kLeastWindow) {
    probe_ends_ = ack.now + 200ms;
    has_probed_for_a_round_ = false;
    round_start_ = board.delivery().delivered();
  }
}

void Bbr::end_round_trip_probe_if_due(Instant now) {
  if (now <= probe_ends_) return;
  least_seen_ = now;
  window_ = std::max(window_, saved_window_);
  mode_ = Mode::startup;
  if (has_filled_path_) begin_cycle(now);
}

void Bbr::on_restart(Instant now, Duration) {
  if (!context_.board.delivery().is_application_limited()) return;
  is_restarting_ = true;
  aggregation_.start = now;
  aggregation_.delivered = 0;
  if (mode_ == Mode::probe_bandwidth) pacing_rate_ = kPacingMargin * bandwidth();
  if (mode_ == Mode::probe_round_trip) end_round_trip_probe_if_due(now);
}

void Bbr::save_window() {
  const bool is_cut = phase_ >= CongestionPhase::recovery || mode_ == Mode::probe_round_trip;
  saved_window_ = is_cut ? std::max(saved_window_, window_) : window_;
}

void Bbr::on_timeout(bool is_new) {
  if (is_new) save_window();
  phase_ = CongestionPhase::loss;
  plateau_.bandwidth = 0;
  window_ = context_.board.in_flight() + 1;
}

void Bbr::update_window(const Ack& ack) {
  const std::uint32_t delivered = ack.receipt.delivered;
  const std::uint32_t in_flight = context_.board.in_flight();
  window_ -= std::min(ack.newly_lost, window_ - 1);
  const CongestionPhase before = std::exchange(phase_, ack.phase);
  if (phase_ == CongestionPhase::recovery && before != phase_) {
    conserves_ = true;
    round_start_ = context_.board.delivery().delivered();
    window_ = in_flight + delivered;
  } else if (before >= CongestionPhase::recovery && phase_ < CongestionPhase::recovery) {
    conserves_ = false;
    window_ = std::max(window_, saved_window_);
  }
  if (conserves_) {
    window_ = std::max(window_, in_flight + delivered);
    return;
  }
  const double batch = std::min(std::ranges::max(aggregation_.excess), bandwidth() * to_seconds(100ms));
  const double gain = mode_ == Mode::probe_bandwidth ? 2 : mode_ == Mode::probe_round_trip ? 1 : kStartupGain;
  const double target = flight_for(gain, has_filled_path_ ? batch : 0);
  if (has_filled_path_) {
    window_ = static_cast<std::uint32_t>(std::min<double>(window_ + delivered, target));
  } else if (window_ < target || context_.board.delivery().delivered() < kInitialWindow) {
    window_ += delivered;
  }
  window_ = std::max(window_, kLeastWindow);
}

}  // namespace vgrid::tcp
