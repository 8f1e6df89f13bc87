#include "netsim/packet/cubic.h"

#include <ns3/simulator.h>

#include <algorithm>
#include <cmath>

#include "netsim/packet/simulator.h"

namespace vgrid::packet {
namespace {

constexpr double kC = 0.4;
constexpr double kBeta = 0.7;
constexpr double kRenoAlpha = 3 * (1 - kBeta) / (1 + kBeta);

Duration now() { return from_ns3(ns3::Simulator::Now()); }

}  // namespace

std::uint32_t Cubic::GetSsThresh(ns3::Ptr<const State> tcp, std::uint32_t) {
  const double window = tcp->GetCwndInSegments();
  // A flow that loses earlier than last time leaves room for the newcomer.
  window_at_loss_ = window < window_at_loss_ ? window * (1 + kBeta) / 2 : window;
  epoch_.reset();
  return std::max(static_cast<std::uint32_t>(window * kBeta), 2U) * tcp->m_segmentSize;
}

void Cubic::CongestionStateSet(ns3::Ptr<State>, State::TcpCongState_t state) {
  if (state != State::CA_LOSS) return;
  window_at_loss_ = 0;
  epoch_.reset();
  round_.reset();
}

void Cubic::IncreaseWindow(ns3::Ptr<State> tcp, std::uint32_t segments) {
  if (tcp->m_cWnd < tcp->m_ssThresh) {
    tcp->m_cWnd = std::min(tcp->m_cWnd.Get() + segments * tcp->m_segmentSize, tcp->m_ssThresh.Get());
    return;
  }
  const double window = tcp->GetCwndInSegments();
  if (!epoch_) {
    const double plateau = std::max(window_at_loss_, window);
    epoch_ = Epoch{0s, now(), plateau, std::cbrt((plateau - window) / kC), window};
  }
  // Time in which the window was not in use does not age the curve.
  const Duration round_trip = from_ns3(tcp->m_lastRtt);
  epoch_->age += std::min(now() - epoch_->last_growth, round_trip);
  epoch_->last_growth = now();

  const double past_plateau = to_seconds(epoch_->age + round_trip) - epoch_->seconds_to_plateau;
  epoch_->reno_window += kRenoAlpha * segments / window;
  const double aim = std::max(epoch_->plateau + kC * std::pow(past_plateau, 3), epoch_->reno_window);
  // Before any loss there is no plateau to be careful of, and Linux grows by at least 5% a round trip.
  const double target = std::clamp(aim, window_at_loss_ > 0 ? window : 1.05 * window, 1.5 * window);
  epoch_->growth_due += (target - window) / window * segments;
  const double whole = std::floor(epoch_->growth_due);
  epoch_->growth_due -= whole;
  tcp->m_cWnd += static_cast<std::uint32_t>(whole) * tcp->m_segmentSize;
}

void Cubic::PktsAcked(ns3::Ptr<State> tcp, std::uint32_t, const ns3::Time& round_trip) {
  least_round_trip_ = std::min(least_round_trip_, from_ns3(round_trip));
  if (tcp->m_cWnd < tcp->m_ssThresh && path_is_full(*tcp, from_ns3(round_trip)) &&
      tcp->GetCwndInSegments() >= 16) {
    tcp->m_ssThresh = tcp->m_cWnd.Get();
  }
}

// HyStart ends slow start when a train of acknowledgements fills half a round trip, or queues build up.
bool Cubic::path_is_full(const State& tcp, Duration round_trip) {
  if (!round_ || tcp.m_lastAckedSeq > round_->end) round_ = Round{tcp.m_highTxMark, now(), now()};
  if (now() - round_->last_in_train <= 2ms) {
    round_->last_in_train = now();
    if (now() - round_->start > (least_round_trip_ + 1ms) / 2) return true;
  }
  round_->least_round_trip = std::min(round_->least_round_trip, round_trip);
  const Duration margin = std::clamp<Duration>(least_round_trip_ / 8, 4ms, 16ms);
  return ++round_->samples > 8 && round_->least_round_trip > least_round_trip_ + margin;
}

}  // namespace vgrid::packet
