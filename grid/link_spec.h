// The settings of one link.
#pragma once

#include <algorithm>
#include <array>
#include <numbers>
#include <optional>
#include <string_view>
#include <tuple>
#include <variant>

#include "core/units.h"
#include "grid/tariffs.h"

namespace vgrid {

/// Ethernet's preamble, header, checksum and gap, which every IP packet pays on a link.
constexpr Bytes kFrameOverhead{38};
constexpr Bytes kEthernetMtu{1500};
constexpr Bytes kLargestMtu{65000};
/// IP's header, TCP's, and the timestamp option.
constexpr Bytes kTcpHeaders{52};

enum class Qdisc { fifo, red, codel, fq_codel };
constexpr std::array<std::string_view, 4> kQdiscNames{"fifo", "red", "codel", "fq_codel"};

/// From a link's first end to its second, and back.
template <class Value>
using BothWays = std::array<Value, 2>;

struct LinkSpec {
  struct Back {
    BitRate bandwidth;
    Duration latency;
    double loss;
    bool operator==(const Back&) const = default;
  };

  BitRate bandwidth{10'000'000'000};
  Duration latency = 25us;
  /// The standard deviation of the delay.
  Duration jitter{};
  double loss = 0;
  /// The queue's size: the default, bytes or a time. All but bytes follow changes of the link.
  std::variant<std::monostate, Bytes, Duration> queue;
  Qdisc qdisc = Qdisc::fifo;
  /// Unset: it carries whatever the hosts send.
  std::optional<Bytes> mtu;
  bool up = true;
  /// Set if the way from its second end to its first is different.
  std::optional<Back> back;
  std::optional<Power> power;
  /// For 10^9 bytes in either direction.
  std::optional<double> price;

  /// The settings of one direction.
  LinkSpec way(bool from_a) const {
    LinkSpec one = *this;
    if (back && !from_a)
      std::tie(one.bandwidth, one.latency, one.loss) = std::tie(back->bandwidth, back->latency, back->loss);
    one.back.reset();
    return one;
  }

  Bytes queue_size() const {
    if (const auto* size = std::get_if<Bytes>(&queue)) return *size;
    if (const auto* time = std::get_if<Duration>(&queue)) return bandwidth.carried_in(*time);
    // CUBIC needs a queue of 0.43 round trips to keep a link full, so this serves paths of up to 116 ms,
    // and longer ones where this link is most of the path.
    const Duration span = std::max<Duration>(50ms, 2 * std::min<Duration>(latency, 5s));
    return std::max(bandwidth.carried_in(span), Bytes{64 * mtu.value_or(kEthernetMtu).count});
  }

  /// RED drops every packet above this. It is what Linux's tc takes from the queue's size.
  Bytes red_threshold() const {
    return {std::max(queue_size().count / 4, 3 * mtu.value_or(kEthernetMtu).count)};
  }

  /// Delays are spread evenly over this much either side of the latency.
  Duration spread() const { return scaled(jitter, std::numbers::sqrt3); }
  /// One packet's delay, for a random `fraction` from 0 to 1.
  Duration delay(double fraction) const {
    return latency + scaled(std::min(spread(), latency), 2 * fraction - 1);
  }
};

}  // namespace vgrid
