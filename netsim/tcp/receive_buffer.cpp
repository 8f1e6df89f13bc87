#include "netsim/tcp/receive_buffer.h"

#include <algorithm>

namespace vgrid::tcp {

void ReceiveBuffer::configure(const StreamOptions& options) {
  fixed_ = options.receive_buffer;
  limit_ = options.tcp.buffer_limit;
}

void ReceiveBuffer::consume(std::size_t size, Instant now, Duration round_trip) {
  drop(size);
  if (now - round_start_ > round_trip) {
    round_start_ = now;
    consumed_in_round_ = 0;
  }
  consumed_in_round_ += size;
  // A sender in slow start doubles each round trip, and hears of the window one round trip late.
  wanted_ = std::max(4 * consumed_in_round_, wanted_);
}

std::size_t ReceiveBuffer::room(std::size_t segment) const {
  const std::size_t capacity = fixed_ ? fixed_->count : std::min(wanted_, limit_.count);
  const std::size_t free = capacity - std::min(capacity, content().size());
  return free >= std::min(capacity / 2, segment) ? free : 0;
}

}  // namespace vgrid::tcp
