#include "netsim/tcp/reno.h"

namespace vgrid::tcp {

// Early in slow start, the window doubles in a round trip.
double Reno::rate() const {
  const double gain = window_ < threshold_ / 2 ? 2 : 1.2;
  const Duration round_trip = std::max<Duration>(context_.rtt.smoothed(), 1us);
  return gain * std::max(window_, context_.board.outstanding()) / to_seconds(round_trip);
}

void Reno::on_ack(const Ack& ack) {
  phase_ = ack.phase;
  if (phase_ == CongestionPhase::reduction || phase_ == CongestionPhase::recovery) {
    reduce(ack.receipt.delivered, ack.receipt.advances && ack.newly_lost == 0);
  } else if (ack.receipt.advances && is_window_used()) {
    grow(ack.receipt.delivered, ack.now);
  }
}

bool Reno::is_window_used() const {
  return use_.was_full || (window_ < threshold_ && window_ < 2 * use_.most);
}

void Reno::grow(std::uint32_t acknowledged, Instant now) {
  const std::uint32_t in_slow_start = std::min(acknowledged, threshold_ - std::min(threshold_, window_));
  window_ += in_slow_start;
  grew_at_ = context_.board.sent();
  acknowledged -= in_slow_start;
  if (acknowledged == 0) return;
  const std::uint32_t needed = segments_for_growth(acknowledged, now);
  // What was saved up while growth was slower is worth one step at most.
  towards_growth_ = std::min(towards_growth_, needed) + acknowledged;
  window_ += towards_growth_ / needed;
  towards_growth_ %= needed;
}

// While too much is in flight, the sender sends in proportion to what arrives. Once too little is, it catches
// up no faster than slow start.
void Reno::reduce(std::uint32_t delivered, bool is_safe_to_grow) {
  if (delivered == 0) return;
  reduction_.delivered += delivered;
  const std::int64_t in_flight = context_.board.in_flight();
  std::int64_t allowed = 0;
  if (in_flight > threshold_) {
    allowed = (reduction_.delivered * threshold_ - 1) / reduction_.window_before + 1 - reduction_.sent;
  } else {
    const std::int64_t owed = std::max<std::int64_t>(reduction_.delivered - reduction_.sent, delivered);
    allowed = std::min(owed + (is_safe_to_grow ? 1 : 0), threshold_ - in_flight);
  }
  window_ = in_flight + std::max<std::int64_t>(allowed, reduction_.sent == 0 ? 1 : 0);
}

void Reno::begin_reduction() {
  reduction_ = {window_, std::max(threshold_, window_ / 2 + window_ / 4)};
  threshold_ = std::max(threshold_after_loss(), 2U);
  towards_growth_ = 0;
}

void Reno::on_timeout(bool is_new) {
  if (is_new) begin_reduction();
  phase_ = CongestionPhase::loss;
  window_ = context_.board.in_flight() + 1;
  grew_at_ = context_.board.sent();
}

void Reno::undo() {
  window_ = std::max(window_, reduction_.window_before);
  threshold_ = std::max(threshold_, reduction_.threshold_before);
}

// The window halves for each timeout that the connection has been idle.
void Reno::on_restart(Instant now, Duration idle) {
  const auto halvings = std::min<std::int64_t>((idle - 1ns) / context_.rtt.timeout(), 31);
  if (halvings <= 0 || !context_.board.empty() || !context_.settings.tcp_slow_start_after_idle) return;
  remember_window();
  window_ = std::max(window_ >> halvings, std::min(window_, kInitialWindow));
  grew_at_ = context_.board.sent();
  last_validated_ = now;
  most_since_validated_ = 0;
}

void Reno::on_pause(Instant now, bool is_window_full, bool is_buffer_full) {
  const Scoreboard& board = context_.board;
  if (is_window_full || board.acknowledged() >= use_.until ||
      (!use_.was_full && board.outstanding() > use_.most))
    use_ = {is_window_full, board.outstanding(), board.sent()};
  if (!is_window_used()) {
    most_since_validated_ = std::max(most_since_validated_, board.outstanding());
    if (!context_.settings.tcp_slow_start_after_idle || now - last_validated_ < context_.rtt.timeout())
      return;
    const std::uint32_t used = std::max(most_since_validated_, kInitialWindow);
    if (phase_ == CongestionPhase::open && !is_buffer_full && used < window_) {
      remember_window();
      window_ = (window_ + used) / 2;
    }
  }
  last_validated_ = now;
  most_since_validated_ = 0;
}

}  // namespace vgrid::tcp
