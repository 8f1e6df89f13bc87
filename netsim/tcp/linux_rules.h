// The constants of Linux's TCP that both network models follow.
#pragma once

#include <algorithm>

#include "core/transport.h"
#include "grid/link_spec.h"

namespace vgrid::tcp {

constexpr Bytes kLoopbackMtu{65535};
constexpr std::uint32_t kInitialWindow = 10;
constexpr Duration kFirstTimeout = 1s;
/// A timeout is the round trip plus at least this.
constexpr Duration kTimeoutMargin = 200ms;
constexpr Duration kLongestTimeout = 120s;
constexpr int kRetries = 15;
constexpr Duration kAckDelay = 40ms;
constexpr Duration kCorkLimit = 200ms;
/// How long a closed socket waits for the peer's FIN.
constexpr Duration kFinTimeout = 60s;
/// Segments that are acknowledged one by one at the start and after a pause, to speed slow start up.
constexpr int kQuickAcks = 16;
/// How much a connection may have in its own host's queue. So it waits for that link, and loses nothing
/// there.
constexpr Duration kOwnQueue = 1ms;

/// Loopback leaves room for the longest SACK option, as it cannot fragment.
constexpr std::uint32_t segment_size(Bytes mtu) {
  return mtu.count - kTcpHeaders.count - (mtu == kLoopbackMtu ? 28 : 0);
}

/// How long a sender waits for an acknowledgement before it repeats its last segment, so that the loss of a
/// burst's end shows (RFC 8985). A single segment's acknowledgement may be delayed.
constexpr Duration tail_probe_delay(Duration round_trip, bool single_segment) {
  return 2 * round_trip + (single_segment ? kTimeoutMargin : 2ms);
}

/// `widest` is the largest congestion window so far, in bytes.
inline std::size_t send_capacity(const StreamOptions& options, std::size_t widest) {
  if (options.send_buffer) return options.send_buffer->count;
  return std::min(std::max<std::size_t>(3 * widest, 85 << 10), options.tcp.buffer_limit.count);
}

}  // namespace vgrid::tcp
