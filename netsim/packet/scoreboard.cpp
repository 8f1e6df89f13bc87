// Two members of ns-3's TcpTxBuffer, replaced. They are not virtual, but the dynamic linker prefers the
// executable's definitions to the library's, for the library's own calls too.
#include <ns3/tcp-tx-buffer.h>

#include <algorithm>

namespace ns3 {

// The original offers an empty segment at a full window, which crashes the socket, and walks the whole
// window for every segment, even when nothing is lost.
bool TcpTxBuffer::NextSeg(SequenceNumber32* seq, SequenceNumber32* seqHigh, bool /*isRecovery*/) const {
  if (m_lostOut > m_retrans) {
    const auto due = std::ranges::find_if(
        m_sentList, [](const TcpTxItem* item) { return item->m_lost && !item->m_retrans; });
    if (due != m_sentList.end()) {
      *seq = (*due)->m_startSeq;
      *seqHigh = *seq + (*due)->m_packet->GetSize();
      return true;
    }
  }
  const uint32_t window = m_rWndCallback();
  const uint32_t room = window - std::min(window, m_sentSize);
  const uint32_t wanted = std::min(m_size - m_sentSize, m_segmentSize);
  // A sliver of window is used only when no acknowledgement will come to widen it.
  if (wanted == 0 || room == 0 || (room < wanted && m_sentSize > 0)) return false;
  *seq = m_firstByteSeq + m_sentSize;
  *seqHigh = *seq + std::min(wanted, room);
  return true;
}

// The original counts a retransmission as in flight after it has arrived, and waits for a timeout when
// one is lost. Here a segment is lost once one sent after it has arrived, as with Linux's RACK.
uint32_t TcpTxBuffer::Update(const TcpOptionSack::SackList& list,
                             const Callback<void, TcpTxItem*>& sackedCb) {
  uint32_t newly_sacked = 0;
  uint32_t sacked_above = 0;
  Time latest_arrived = Time::Min();
  // Three later segments must have arrived before a first loss is believed, if three can.
  uint32_t evidence = m_lostOut > 0 ? 1 : m_dupAckThresh;
  for (auto position = m_sentList.end(); position != m_sentList.begin();) {
    TcpTxItem& item = **--position;
    const uint32_t size = item.m_packet->GetSize();
    const auto covers = [&](const TcpOptionSack::SackBlock& block) {
      return block.first <= item.m_startSeq && item.m_startSeq + size <= block.second;
    };
    if (!item.m_sacked && std::ranges::any_of(list, covers)) {
      RemoveFromCounts(&item, size);
      item.m_lost = item.m_retrans = false;
      item.m_sacked = true;
      m_sackedOut += size;
      newly_sacked += size;
      latest_arrived = std::max(latest_arrived, item.m_lastSent);
      if (!sackedCb.IsNull()) sackedCb(&item);
    }
    if (item.m_sacked) {
      if (sacked_above++ == 0) m_highestSack = {position, item.m_startSeq};
      if (&item == m_sentList.back()) evidence = 1;
    } else if (item.m_retrans && item.m_lastSent < latest_arrived) {
      item.m_retrans = false;
      m_retrans -= size;
    } else if (!item.m_lost && sacked_above >= evidence) {
      item.m_lost = true;
      m_lostOut += size;
    }
  }
  return newly_sacked;
}

}  // namespace ns3
