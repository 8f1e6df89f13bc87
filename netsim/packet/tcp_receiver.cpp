// The receiving half of a TcpConnection: the window, and when to acknowledge.
#include <ns3/rtt-estimator.h>
#include <ns3/tcp-header.h>
#include <ns3/tcp-option-ts.h>
#include <ns3/tcp-rx-buffer.h>

#include "netsim/packet/packet_bytes.h"
#include "netsim/packet/simulator.h"
#include "netsim/packet/tcp_connection.h"

namespace vgrid::packet {

std::uint32_t TcpConnection::promised_window() const {
  return window_end_ ? std::max(*window_end_ - m_tcb->m_rxBuffer->NextRxSequence(), 0) : 0;
}

// The window never shrinks.
std::uint32_t TcpConnection::open_window() const {
  const std::size_t room = inbox_.room(segment());
  return std::max<std::uint32_t>(room - std::min<std::size_t>(room, m_tcb->m_rxBuffer->Available()),
                                 promised_window());
}

std::uint16_t TcpConnection::AdvertisedWindowSize(bool scale) const {
  const int shift = scale ? m_rcvWindShift : 0;
  const auto field = static_cast<std::uint16_t>(std::min<std::uint32_t>(open_window() >> shift, UINT16_MAX));
  if (m_connected) window_end_ = m_tcb->m_rxBuffer->NextRxSequence() + (field << shift);
  return field;
}

void TcpConnection::ReceivedData(ns3::Ptr<ns3::Packet> packet, const ns3::TcpHeader& header) {
  if (!last_data_ || now() - *last_data_ > from_ns3(m_rto)) quick_acks_ = tcp::kQuickAcks;
  last_data_ = now();
  const bool full = packet->GetSize() >= segment();
  if (full)
    receiver_round_trip_ = from_ns3(ns3::TcpOptionTS::ElapsedTimeFromTsValue(m_tcb->m_rcvTimestampEchoReply));

  // Linux delays the acknowledgement of a short segment only where a reply is likely to carry it.
  const bool at_once = peer_fin_ || (!interactive_ && (quick_acks_ > 0 || !full));
  if (at_once && quick_acks_ > 0) --quick_acks_;
  m_delAckMaxCount = at_once ? 1 : 2;
  m_delAckCount = std::min<std::uint32_t>(m_delAckCount, m_delAckEvent.IsRunning() ? 1 : 0);
  TcpSocketBase::ReceivedData(packet, header);

  const auto& buffer = m_tcb->m_rxBuffer;
  if (const auto data = buffer->Extract(UINT32_MAX)) {
    copy_start(*data, inbox_.extend(data->GetSize()));
    received_.count += data->GetSize();
    peer_finished_ = peer_fin_ && buffer->NextRxSequence() > *peer_fin_;
    if (peer_finished_) inbox_.drop_last_byte();
  }
}

void TcpConnection::consume(std::size_t size) {
  inbox_.consume(size, now(), std::max(from_ns3(m_rtt->GetEstimate()), receiver_round_trip_));
  // ns-3 never tells a sender that a full window has opened.
  const std::uint32_t open = open_window() >> m_rcvWindShift << m_rcvWindShift;
  if (!ended_ && !peer_finished_ && window_end_ && open > 2 * promised_window()) {
    SendEmptyPacket(ns3::TcpHeader::ACK);
  }
}

void TcpConnection::DelAckTimeout() {
  interactive_ = false;
  TcpSocketBase::DelAckTimeout();
}

}  // namespace vgrid::packet
