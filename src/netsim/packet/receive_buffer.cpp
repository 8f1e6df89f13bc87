#include "netsim/packet/receive_buffer.h"

#include <algorithm>
#include <utility>

#include "core/transport.h"

namespace vgrid::packet {

std::span<char> ReceiveBuffer::extend(std::size_t size) {
  bytes_.resize(bytes_.size() + size);
  return std::span(bytes_).last(size);
}

void ReceiveBuffer::consume(std::size_t size, Instant now, Duration round_trip) {
  start_ += size;
  if (2 * start_ >= bytes_.size()) bytes_.erase(0, std::exchange(start_, 0));

  if (now - round_start_ > round_trip) {
    round_start_ = now;
    consumed_in_round_ = 0;
  }
  consumed_in_round_ += size;
  // A sender in slow start doubles each round trip, and hears of the window one round trip late.
  tuned_ = std::clamp<std::size_t>(4 * consumed_in_round_, tuned_, kTcpBufferLimit.count);
}

}  // namespace vgrid::packet
