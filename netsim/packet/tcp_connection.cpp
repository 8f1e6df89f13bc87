#include "netsim/packet/tcp_connection.h"

#include <netinet/ip.h>
#include <ns3/ipv4-interface.h>
#include <ns3/rtt-estimator.h>
#include <ns3/tcp-header.h>
#include <ns3/tcp-option-rfc793.h>
#include <ns3/tcp-recovery-ops.h>
#include <ns3/tcp-rx-buffer.h>
#include <ns3/tcp-tx-buffer.h>

#include "netsim/packet/congestion_ops.h"
#include "netsim/packet/tcp_stack.h"

namespace vgrid::packet {
namespace {

using ns3::Packet;
using ns3::Ptr;
using ns3::TcpHeader;

}  // namespace

TcpConnection::TcpConnection(TcpStack& stack, const FourTuple& ends)
    : stack_(stack),
      events_(stack.node().events()),
      ends_(ends),
      end_point_(to_ns3(ends.local.address), ends.local.port),
      silence_(events_, owner_of(stack.node().id()), true),
      push_again_(events_, owner_of(stack.node().id())),
      tail_(events_, owner_of(stack.node().id())) {
  end_point_.SetPeer(to_ns3(ends.remote.address), ends.remote.port);
  keepalive_.heard(now());
}

void TcpConnection::set_up(const StreamOptions& options) {
  m_endPoint = &end_point_;
  SetNode(stack_.GetObject<ns3::Node>());
  SetTcp(&stack_);
  SetRtt(ns3::CreateObject<ns3::RttMeanDeviation>());
  SetCongestionControlAlgorithm(ns3::CreateObject<CongestionOps>(congestion_, events_));
  // ns-3's proportional rate reduction overflows 32 bits on windows above 64 KiB.
  SetRecoveryAlgorithm(ns3::CreateObject<ns3::TcpClassicRecovery>());
  SetSegSize(tcp::segment_size(stack_.node().path_mtu(ends_.remote.address)));
  SetInitialCwnd(tcp::kInitialWindow);
  // The limits that count are send_room() and open_window(); these only must not be lower.
  SetSndBufSize(INT32_MAX);
  SetRcvBufSize(2 * std::max(options.tcp.buffer_limit, Bytes{1 << 20}).count);
  SetTcpNoDelay(true);
  SetClockGranularity(to_ns3(tcp::kTimeoutMargin));
  SetMinRto(to_ns3(tcp::kTimeoutMargin));
  SetDelAckTimeout(to_ns3(tcp::kAckDelay));
  SetConnTimeout(to_ns3(tcp::kFirstTimeout));
  m_synCount = m_synRetries = std::min(options.syn_retries, 30) + 1;
  m_dataRetrCount = m_dataRetries = tcp::kRetries;
  m_txTrace.ConnectWithoutContext(ns3::MakeCallback(&TcpConnection::amend_segment, this));
  configure(options);
}

void TcpConnection::configure(const StreamOptions& options) {
  options_ = options;
  inbox_.configure(options);
  congestion_.choose(options.tcp.congestion);
  if (!m_connected || ended_) return;
  push();
  consume(0);
  watch_silence();
}

void TcpConnection::call_peer() {
  handed_over_ = true;
  DoConnect();
}

// ns-3 answers a SYN with a copy of a listening socket. Ports are not ns-3's here, so each connection
// listens for its own SYN and is its own copy.
void TcpConnection::answer_peer(Ptr<Packet> syn, const ns3::Ipv4Header& ip) {
  Listen();
  ForwardUp(syn, ip, ends_.remote.port, nullptr);
}

void TcpConnection::CompleteFork(Ptr<Packet>, const TcpHeader& syn, const ns3::Address&,
                                 const ns3::Address&) {
  if (ended_ || m_state != LISTEN) return;
  m_state = SYN_RCVD;
  m_tcb->m_rxBuffer->SetNextRxSequence(syn.GetSequenceNumber() + 1);
  SendEmptyPacket(TcpHeader::SYN | TcpHeader::ACK);
}

void TcpConnection::receive(Ptr<Packet> packet, const ns3::Ipv4Header& ip, const tcphdr& fixed) {
  keepalive_.heard(now());
  unanswered_probes_ = 0;
  const Sequence sequence(ntohl(fixed.seq));
  const std::uint32_t size = packet->GetSize() - 4 * fixed.doff;
  if (fixed.rst) {
    // A peer that has closed in order no longer knows the connection, and resets a repeated FIN.
    if (finishing_ && peer_finished_) {
      end(0);
    } else {
      end(m_state == SYN_SENT ? ECONNREFUSED : peer_finished_ ? EPIPE : ECONNRESET);
    }
  } else if (m_connected && fixed.syn) {
    // The last step of the handshake was lost.
    SendEmptyPacket(TcpHeader::ACK);
  } else if (abandoned_ && size > 0 && sequence + size > m_tcb->m_rxBuffer->NextRxSequence()) {
    abort();
  } else {
    const bool probe =
        m_connected && size == 0 && !fixed.fin && sequence + 1 == m_tcb->m_rxBuffer->NextRxSequence();
    if (fixed.fin) {
      TcpHeader header;
      packet->RemoveHeader(header);
      header.SetFlags(header.GetFlags() & ~TcpHeader::FIN);
      const std::uint8_t last_byte = 0;
      packet->AddAtEnd(ns3::Create<Packet>(&last_byte, 1));
      packet->AddHeader(header);
      peer_fin_ = sequence + size;
    }
    ForwardUp(packet, ip, ends_.remote.port, nullptr);
    if (probe) SendEmptyPacket(TcpHeader::ACK);
  }
  conclude();
}

// The trace is called with the very packet and header that are sent next.
void TcpConnection::amend_segment(Ptr<const Packet> packet, const TcpHeader& header,
                                  Ptr<const TcpSocketBase>) {
  if (header.GetFlags() & TcpHeader::SYN) {
    // Without this option, Linux at the other end would send segments of 536 bytes.
    const auto size = ns3::CreateObject<ns3::TcpOptionMSS>();
    size->SetMSS(
        std::min<std::uint32_t>(segment() + kTcpHeaders.count - sizeof(iphdr) - sizeof(tcphdr), UINT16_MAX));
    const_cast<TcpHeader&>(header).AppendOption(size);
  }
  const std::uint32_t size = packet->GetSize();
  if (!finishing_ || size == 0 || header.GetSequenceNumber() + size != m_txBuffer->TailSequence()) return;
  ns3::ConstCast<Packet>(packet)->RemoveAtEnd(1);
  const_cast<TcpHeader&>(header).SetFlags(header.GetFlags() | TcpHeader::FIN);
}

void TcpConnection::SendEmptyPacket(std::uint8_t flags) {
  if (flags & TcpHeader::SYN) {
    TcpSocketBase::SendEmptyPacket(flags);
    if (m_endPoint) return;
    end(ETIMEDOUT);
    conclude();
    return;
  }
  // ns-3 would number the segment after its last retransmission, and forget the timer's back-off.
  m_tcb->m_nextTxSequence = m_tcb->m_highTxMark.Get();
  const ns3::Time timeout = m_rto;
  TcpSocketBase::SendEmptyPacket(flags);
  m_rto = timeout;
}

void TcpConnection::conclude() {
  if (!ended_ && m_connected) {
    push();
    if (!silence_.pending()) watch_silence();
    if (finishing_ && peer_finished_ && m_txBuffer->Size() == 0) end(0);
  }
  if (m_connected && !std::exchange(handed_over_, true)) {
    stack_.hand_over(*this);
  } else if (changed_) {
    // The observer may let go of the connection, and so of itself.
    const auto changed = changed_;
    changed();
  }
}

void TcpConnection::watch_silence() {
  if (abandoned_ && m_txBuffer->Size() == 0) {
    silence_.set(now() + tcp::kFinTimeout, [this] { end(0); });
    return;
  }
  if (abandoned_ || !options_.keepalive) {
    silence_.cancel();
    return;
  }
  silence_.set(keepalive_.due(*options_.keepalive), [this] {
    using Verdict = tcp::KeepaliveClock::Verdict;
    const Verdict verdict = keepalive_.check(*options_.keepalive, now(), m_txBuffer->Size() > 0);
    if (verdict == Verdict::probe) send_probe();
    if (verdict == Verdict::give_up) {
      abort();
      error_ = ETIMEDOUT;
    }
    conclude();
  });
}

void TcpConnection::abandon() {
  abandoned_ = true;
  changed_ = nullptr;
  if (ended_) return;
  if (!m_connected) {
    end(0);
  } else if (!inbox_.content().empty()) {
    abort();
  } else {
    finish_sending();
    watch_silence();
  }
}

void TcpConnection::abort() {
  if (ended_) return;
  if (m_state != SYN_SENT) SendEmptyPacket(TcpHeader::RST | TcpHeader::ACK);
  end(ECONNABORTED);
}

void TcpConnection::end(int error) {
  if (std::exchange(ended_, true)) return;
  error_ = error;
  CancelAllTimers();
  silence_.cancel();
  push_again_.cancel();
  tail_.cancel();
  m_endPoint = nullptr;
  m_state = CLOSED;
  stack_.remove(ends_);
}

StreamStatistics TcpConnection::statistics() const {
  const bool measured = m_rtt->GetNSamples() > 0;
  return {
      .round_trip = measured ? from_ns3(m_rtt->GetEstimate()) : 0s,
      .round_trip_variation = from_ns3(m_rtt->GetVariation()),
      .least_round_trip = measured ? from_ns3(m_tcb->m_minRtt) : 0s,
      .retransmission_timeout = from_ns3(m_rto),
      .segment_size = segment(),
      .congestion_window = m_tcb->GetCwndInSegments(),
      .slow_start_threshold = m_tcb->m_ssThresh == UINT32_MAX ? INT32_MAX : m_tcb->GetSsThreshInSegments(),
      .segments_in_flight = (UnAckDataCount() + segment() - 1) / segment(),
      .retransmissions = retransmissions_,
      .peer_window = {m_rWnd},
      .send_buffer = {tcp::send_capacity(options_, widest_window_)},
      .unacknowledged = {m_txBuffer->Size()},
      .unsent = {unsent()},
      .acknowledged = acknowledged_,
      .received = received_,
  };
}

}  // namespace vgrid::packet
