// Lets ns-3's TCP use vgrid's congestion control.
#pragma once

#include <ns3/tcp-congestion-ops.h>

#include "core/event_queue.h"
#include "netsim/packet/simulator.h"
#include "netsim/tcp/congestion_control.h"

namespace vgrid::packet {

class CongestionOps : public ns3::TcpCongestionOps {
 public:
  using State = ns3::TcpSocketState;

  CongestionOps(tcp::CongestionControl& control, const EventQueue& events)
      : control_(control), events_(events) {}

  std::string GetName() const override { return "vgrid"; }
  ns3::Ptr<TcpCongestionOps> Fork() override { return this; }

  std::uint32_t GetSsThresh(ns3::Ptr<const State> tcp, std::uint32_t) override {
    return control_.threshold_after_loss(tcp->GetCwndInSegments()) * tcp->m_segmentSize;
  }

  void IncreaseWindow(ns3::Ptr<State> tcp, std::uint32_t segments) override {
    if (tcp->m_cWnd < tcp->m_ssThresh) {
      tcp->m_cWnd = std::min(tcp->m_cWnd.Get() + segments * tcp->m_segmentSize, tcp->m_ssThresh.Get());
    } else {
      tcp->m_cWnd += tcp->m_segmentSize * control_.growth(tcp->GetCwndInSegments(), segments, events_.now(),
                                                          from_ns3(tcp->m_lastRtt));
    }
  }

  void PktsAcked(ns3::Ptr<State> tcp, std::uint32_t, const ns3::Time& round_trip) override {
    if (tcp->m_cWnd >= tcp->m_ssThresh) return;
    if (!round_end_ || tcp->m_lastAckedSeq > *round_end_) {
      round_end_ = tcp->m_highTxMark;
      control_.begin_round(events_.now());
    }
    if (control_.finds_path_full(tcp->GetCwndInSegments(), events_.now(), from_ns3(round_trip)))
      tcp->m_ssThresh = tcp->m_cWnd.Get();
  }

  void CongestionStateSet(ns3::Ptr<State>, State::TcpCongState_t state) override {
    if (state != State::CA_LOSS) return;
    control_.start_over();
    round_end_.reset();
  }

 private:
  tcp::CongestionControl& control_;
  const EventQueue& events_;
  std::optional<ns3::SequenceNumber32> round_end_;
};

}  // namespace vgrid::packet
