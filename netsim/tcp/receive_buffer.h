// What a TCP connection has received in order and its program has not yet taken, and the room for more.
#pragma once

#include "core/transport.h"
#include "netsim/tcp/byte_queue.h"

namespace vgrid::tcp {

class ReceiveBuffer : public ByteQueue {
 public:
  /// Unless the program has fixed it, the capacity follows the reader, as Linux's does.
  void configure(const StreamOptions& options);
  void consume(std::size_t size, Instant now, Duration round_trip);
  /// The window to offer. It opens only by a useful amount (RFC 1122).
  std::size_t room(std::size_t segment) const;

 private:
  std::optional<Bytes> fixed_;
  Bytes limit_;
  std::size_t wanted_ = 128 << 10;
  Instant round_start_{};
  std::size_t consumed_in_round_ = 0;
};

}  // namespace vgrid::tcp
