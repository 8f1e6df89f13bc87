// The sending half of a TcpConnection: when a segment may leave, and what an acknowledgement means.
#include <ns3/rtt-estimator.h>
#include <ns3/simulator.h>
#include <ns3/tcp-congestion-ops.h>
#include <ns3/tcp-header.h>
#include <ns3/tcp-tx-buffer.h>

#include "netsim/packet/packet_bytes.h"
#include "netsim/packet/tcp_connection.h"
#include "netsim/packet/tcp_stack.h"

namespace vgrid::packet {
namespace {

using State = ns3::TcpSocketState;

}  // namespace

std::uint32_t TcpConnection::unsent() const { return m_txBuffer->SizeFromSequence(m_tcb->m_highTxMark); }

std::size_t TcpConnection::send_room() const {
  if (!m_connected || ended_ || finishing_) return 0;
  const std::size_t capacity = tcp::send_capacity(options_, widest_window_);
  return capacity - std::min<std::size_t>(capacity, m_txBuffer->Size());
}

void TcpConnection::send(std::string_view bytes) {
  if (m_txBuffer->Size() == 0) {
    last_progress_ = now();
    // An idle connection's window halves for each timeout that has passed (RFC 2861).
    const auto halvings = std::min<std::int64_t>((now() - last_sent_) / from_ns3(m_rto), 31);
    if (halvings > 0) {
      const std::uint32_t window = m_tcb->m_cWnd;
      m_tcb->m_ssThresh = std::max(m_tcb->m_ssThresh.Get(), window / 4 * 3);
      m_tcb->m_cWnd = std::max(window >> halvings, std::min(window, GetInitialCwnd() * segment()));
    }
  }
  if (unsent() == 0) corked_until_ = now() + tcp::kCorkLimit;
  if (last_data_ && now() - *last_data_ < from_ns3(m_delAckTimeout)) interactive_ = true;
  m_txBuffer->Add(packet_with(bytes));
  push();
}

void TcpConnection::finish_sending() {
  if (ended_ || std::exchange(finishing_, true)) return;
  const char last_byte = 0;
  send({&last_byte, 1});
}

void TcpConnection::push() {
  while (!departures_.empty() && departures_.front() <= now()) departures_.pop_front();
  SendPendingData(true);
  if (own_queue_is_full()) {
    const Instant half_gone = departures_[departures_.size() / 2];
    if (half_gone < push_again_.time()) push_again_.set(half_gone, [this] { push(); });
  } else if (options_.cork && unsent() > 0 && now() < corked_until_) {
    push_again_.set(corked_until_, [this] { push(); });
  }

  watch_tail();

  // ns-3 stops the retransmission timer at a zero window and never restarts it. It also probes a zero
  // window only when a segment arrives, not when there is something new to send.
  if (UnAckDataCount() > 0 && m_rWnd > 0U && !m_retxEvent.IsRunning()) {
    m_retxEvent = ns3::Simulator::Schedule(m_rto, &TcpConnection::ReTxTimeout, this);
  }
  if (m_rWnd > 0U) {
    m_persistTimeout = m_rto;
  } else if (m_txBuffer->Size() > 0 && !m_persistEvent.IsRunning()) {
    m_persistEvent = ns3::Simulator::Schedule(m_persistTimeout, &TcpConnection::PersistTimeout, this);
  }
}

// The timer is left to run early, as most segments are acknowledged long before it.
void TcpConnection::watch_tail() {
  if (UnAckDataCount() == 0 || m_tcb->m_congState != State::CA_OPEN || m_rtt->GetNSamples() == 0 ||
      m_rWnd == 0U)
    return;
  if (probed_until_ > m_txBuffer->HeadSequence()) return;
  const Instant due = std::max(last_sent_, last_progress_) +
                      tcp::tail_probe_delay(from_ns3(m_rtt->GetEstimate()), UnAckDataCount() <= segment());
  if (due <= now()) {
    probe_tail();
  } else if (due < tail_.time()) {
    tail_.set(due, [this] { watch_tail(); });
  }
}

void TcpConnection::probe_tail() {
  probed_until_ = m_tcb->m_highTxMark;
  if (m_txBuffer->GetSacked() > 0 || timed_.empty()) return;
  const Sequence start = timed_.size() > 1 ? timed_[timed_.size() - 2].end : m_txBuffer->HeadSequence();
  SendDataPacket(start, probed_until_ - start, true);
}

const Wire* TcpConnection::first_hop() const { return stack_.node().egress(ends_.remote.address).wire; }

bool TcpConnection::own_queue_is_full() const {
  const Wire* wire = departures_.size() < 4 ? nullptr : first_hop();
  if (!wire) return false;
  const Bytes allowed = wire->rate_from(stack_.node().id()).carried_in(tcp::kOwnQueue);
  return departures_.size() >= std::min<std::size_t>(allowed.count / (segment() + kTcpHeaders.count), 128);
}

// The peer's window is not counted here but in NextSeg, as it must not hold back a retransmission.
std::uint32_t TcpConnection::AvailableWindow() const {
  if (own_queue_is_full()) return 0;
  const bool repairs_due = m_txBuffer->GetLost() > m_txBuffer->GetRetransmitsCount();
  if (!repairs_due && !finishing_ && unsent() < segment()) {
    // Nagle's rule, in Minshall's form: one short segment in flight at a time.
    if (options_.cork ? now() < corked_until_ : !options_.no_delay && short_segment_end_) return 0;
  }
  const std::uint32_t flight = BytesInFlight();
  return m_tcb->m_cWnd > flight ? m_tcb->m_cWnd.Get() - flight : 0;
}

std::uint32_t TcpConnection::SendDataPacket(Sequence sequence, std::uint32_t size, bool with_ack) {
  const std::uint32_t sent = TcpSocketBase::SendDataPacket(sequence, size, with_ack);
  last_sent_ = now();
  if (sent < segment()) short_segment_end_ = sequence + sent;
  if (BytesInFlight() >= peak_flight_ || m_txBuffer->HeadSequence() >= peak_until_) {
    peak_flight_ = BytesInFlight();
    peak_until_ = m_tcb->m_highTxMark;
  }
  if (const Wire* wire = first_hop()) {
    const Bytes queued = wire->queued_at(stack_.node().id());
    if (queued.count > 0) departures_.push_back(now() + wire->rate_from(stack_.node().id()).time_for(queued));
  }
  return sent;
}

// ns-3 times round trips by timestamps of a millisecond, which is longer than a LAN's round trip.
void TcpConnection::UpdateRttHistory(const Sequence& sequence, std::uint32_t size, bool repeated) {
  if (!repeated) {
    timed_.push_back({sequence + size, now()});
    return;
  }
  // An acknowledgement of what is now in flight could answer either copy (Karn).
  ++retransmissions_;
  timed_.clear();
}

void TcpConnection::EstimateRtt(const ns3::TcpHeader& header) {
  fresh_round_trip_.reset();
  for (; !timed_.empty() && timed_.front().end <= header.GetAckNumber(); timed_.pop_front()) {
    fresh_round_trip_ = std::max<Duration>(now() - timed_.front().at, 1us);
  }
  if (!fresh_round_trip_) return;
  m_rtt->Measurement(to_ns3(*fresh_round_trip_));
  m_rto = m_rtt->GetEstimate() + Max(m_clockGranularity, m_rtt->GetVariation() * 4);
  m_tcb->m_lastRtt = m_rtt->GetEstimate();
  m_tcb->m_minRtt = std::min(m_tcb->m_minRtt, to_ns3(*fresh_round_trip_));
}

// ns-3's version repeats segments that are not lost, and grows a window that is not being used.
void TcpConnection::ProcessAck(const Sequence& ack, bool, std::uint32_t delivered, const Sequence& old_head) {
  const auto acked = static_cast<std::uint32_t>(ack - old_head);
  m_tcb->m_lastAckedSeq = ack;
  const bool was_recovering = m_tcb->m_congState == State::CA_RECOVERY;
  if (acked > 0) {
    acknowledged_.count += acked;
    last_progress_ = now();
    if (short_segment_end_ && ack >= *short_segment_end_) short_segment_end_.reset();
    NewAck(ack, true);
    if (UnAckDataCount() == 0) m_retxEvent.Cancel();
  }
  if (m_tcb->m_congState != State::CA_OPEN && ack >= m_recover) {
    m_congestionControl->CongestionStateSet(m_tcb, State::CA_OPEN);
    m_tcb->m_congState = State::CA_OPEN;
  }
  if (m_tcb->m_congState == State::CA_OPEN && m_txBuffer->GetLost() > 0) {
    EnterRecovery(delivered);
    return;
  }
  if (acked == 0 || was_recovering) return;

  const std::uint32_t segments = (acked + segment() - 1) / segment();
  if (fresh_round_trip_) m_congestionControl->PktsAcked(m_tcb, segments, to_ns3(*fresh_round_trip_));
  const bool slow_start = m_tcb->m_cWnd < m_tcb->m_ssThresh;
  if (m_tcb->m_cWnd < (slow_start ? 2 * peak_flight_ : peak_flight_ + segment())) {
    m_congestionControl->IncreaseWindow(m_tcb, segments);
    widest_window_ = std::max<std::size_t>(widest_window_, m_tcb->m_cWnd);
  }
}

void TcpConnection::ReTxTimeout() {
  const bool overdue = options_.user_timeout > 0s && now() - last_progress_ >= options_.user_timeout;
  if (overdue || m_dataRetrCount == 0) {
    end(ETIMEDOUT);
  } else if (UnAckDataCount() > 0) {
    departures_.clear();
    const ns3::Time doubled = Min(m_rto * 2, to_ns3(tcp::kLongestTimeout));
    TcpSocketBase::ReTxTimeout();
    // ns-3 backs off only to 60 s, and so would give up after half of Linux's time.
    m_rto = doubled;
    m_retxEvent.Cancel();
  }
  conclude();
}

// ns-3's probe takes a byte from the send buffer, and crashes if there is none.
void TcpConnection::PersistTimeout() {
  if (m_txBuffer->Size() == 0) return;
  if (++unanswered_probes_ > static_cast<int>(m_dataRetries)) {
    end(ETIMEDOUT);
  } else {
    send_probe();
    m_persistTimeout = Min(m_persistTimeout * 2, to_ns3(tcp::kLongestTimeout));
  }
  conclude();
}

// An empty segment from just before the window, which the peer must answer.
void TcpConnection::send_probe() {
  const Sequence next = m_tcb->m_nextTxSequence;
  m_tcb->m_nextTxSequence = m_txBuffer->HeadSequence() - 1;
  TcpSocketBase::SendEmptyPacket(ns3::TcpHeader::ACK);
  m_tcb->m_nextTxSequence = next;
}

}  // namespace vgrid::packet
