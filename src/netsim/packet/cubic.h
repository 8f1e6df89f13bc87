// CUBIC as RFC 9438 gives it, with HyStart: Linux's default congestion control. ns-3's lacks the region
// in which CUBIC keeps up with Reno, and so reaches 40% of the right rate on a lossy path.
#pragma once

#include <ns3/tcp-congestion-ops.h>

#include <optional>

#include "core/units.h"

namespace vgrid::packet {

class Cubic : public ns3::TcpCongestionOps {
 public:
  using State = ns3::TcpSocketState;

  std::string GetName() const override { return "cubic"; }
  ns3::Ptr<TcpCongestionOps> Fork() override { return ns3::CopyObject<Cubic>(this); }

  std::uint32_t GetSsThresh(ns3::Ptr<const State> tcp, std::uint32_t in_flight) override;
  void IncreaseWindow(ns3::Ptr<State> tcp, std::uint32_t segments) override;
  void PktsAcked(ns3::Ptr<State> tcp, std::uint32_t segments, const ns3::Time& round_trip) override;
  void CongestionStateSet(ns3::Ptr<State> tcp, State::TcpCongState_t state) override;

 private:
  /// One stretch of congestion avoidance. Windows are in segments.
  struct Epoch {
    Duration age;
    Duration last_growth;
    double plateau;
    double seconds_to_plateau;
    double reno_window;
    double growth_due = 0;
  };
  /// One round trip of slow start.
  struct Round {
    ns3::SequenceNumber32 end;
    Duration start;
    Duration last_in_train;
    Duration least_round_trip = Duration::max();
    int samples = 0;
  };

  bool path_is_full(const State& tcp, Duration round_trip);

  double window_at_loss_ = 0;
  Duration least_round_trip_ = Duration::max();
  std::optional<Epoch> epoch_;
  std::optional<Round> round_;
};

}  // namespace vgrid::packet
