#include "netsim/tcp/segment.h"

namespace vgrid::tcp {

// Options are padded to four bytes. "SACK permitted" fits into the padding of the timestamps.
std::uint32_t Header::size() const {
  const std::uint32_t stamps = timestamps ? kTimestampsSize : permits_sack ? 4 : 0;
  return kPlainHeaders + (is_over_ipv6 ? kMoreForIpv6 : 0) + stamps + (mss ? 4 : 0) + (window_scale ? 4 : 0) +
         (block_count > 0 ? 4 + block_count * sizeof(Block) : 0);
}

Segment Segment::slice(std::size_t first, std::size_t count) const {
  Segment part{header,       payload.part(first * segment_size, count * segment_size),
               segment_size, ecn,
               may_wait,     is_in_slow_start};
  part.header.sequence += first * segment_size;
  if (first > 0) part.header.flags &= ~kCwr;
  if (first + count < this->count()) part.header.flags &= ~(kFin | kPsh);
  return part;
}

bool Segment::is_continued_by(const Segment& next) const {
  return !payload.empty() && !next.payload.empty() && payload.size() % segment_size == 0 &&
         next.header.sequence == static_cast<std::uint32_t>(header.sequence + payload.size()) &&
         next.segment_size == segment_size && next.ecn == ecn && !header.has(kFin) && !next.header.has(kCwr);
}

void Segment::append(const Segment& next) {
  payload.append(next.payload);
  header.flags |= next.header.flags;
  header.acknowledgement = next.header.acknowledgement;
  header.window = next.header.window;
}

Segment reset_for(const Segment& stray) {
  if (stray.header.has(kAck)) return {{.sequence = stray.header.acknowledgement, .flags = kRst}};
  return {{.acknowledgement = static_cast<std::uint32_t>(stray.header.sequence + stray.length()),
           .flags = kRst | kAck}};
}

}  // namespace vgrid::tcp
