// Constants of Linux's TCP that several of its parts need.
#pragma once

#include "core/units.h"

namespace vgrid::tcp {

constexpr std::uint32_t kInitialWindow = 10;
constexpr Duration kFirstTimeout = 1s;
/// A timeout is the round trip plus at least this.
constexpr Duration kTimeoutMargin = 200ms;
constexpr Duration kLongestTimeout = 120s;
/// What a host takes for granted of a peer that names no segment size.
constexpr std::uint32_t kDefaultSegment = 536;
/// The most data that TSO sends at once.
constexpr std::uint32_t kLargestBurst = 65215;
/// What each block of data in the send buffer (an `sk_buff`) takes on top of its bytes.
constexpr std::size_t kBlockOverhead = 1280;

/// The clock of the timestamp option, which counts milliseconds. Linux takes an echo of zero for none.
constexpr std::uint32_t timestamp_at(Instant time) { return time.time_since_epoch() / 1ms + 1000; }

/// `first`, doubled `times` times, up to the longest timeout.
constexpr Duration backed_off(Duration first, int times) {
  return times >= 10 ? kLongestTimeout : std::min(first * (1 << times), kLongestTimeout);
}

}  // namespace vgrid::tcp
