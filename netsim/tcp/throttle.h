// Holds back a burst that the windows would allow. Pacing spreads bursts over time. And a connection may have
// only a little in its own host's queue (TCP Small Queues), so that it waits for that link and loses nothing
// there.
#pragma once

#include <algorithm>
#include <deque>

#include "netsim/tcp/linux_rules.h"

namespace vgrid::tcp {

class Throttle {
 public:
  /// The earliest time for the next burst. Without pacing, it is the time of the last one.
  Instant release() const { return release_; }

  /// When the host's queue can take more. `rate` is in bytes a second.
  Instant room_in_host(std::size_t size, double rate, Instant now) {
    constexpr double kMostInHost = 1 << 20;
    if (!has_data_in_host(now)) return now;
    const auto limit =
        std::max(2 * (size + kBlockOverhead), static_cast<std::size_t>(std::min(rate / 1024, kMostInHost)));
    return in_host_ > limit ? departures_.front().first : now;
  }

  bool has_data_in_host(Instant now) {
    for (; !departures_.empty() && departures_.front().first <= now; departures_.pop_front())
      in_host_ -= departures_.front().second;
    return !departures_.empty();
  }

  /// The burst leaves the host at `departure`, and pacing gives it the time `spacing`.
  void note_burst(std::size_t size, Instant now, Instant departure, Duration spacing) {
    // A sender that is late may make up for half of a gap.
    release_ = later(now, spacing - std::min(spacing / 2, std::max(now - release_, 0ns)));
    if (departure <= now) return;
    has_data_in_host(now);
    in_host_ += departures_.emplace_back(departure, size + kBlockOverhead).second;
  }

 private:
  Instant release_{};
  std::deque<std::pair<Instant, std::size_t>> departures_;
  std::size_t in_host_ = 0;
};

}  // namespace vgrid::tcp
