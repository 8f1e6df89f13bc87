#include "interpose/cpu/speed_samples.h"

#include <algorithm>

namespace vgrid {

double SpeedSamples::spread(Duration guests_cpu_time, int threads) {
  constexpr std::size_t kMostSamples = 128;
  constexpr Duration kLongestGap = 40ms;
  if (const auto time = guests_cpu_time >= next_due_ ? probe_() : std::nullopt) {
    next_due_ = guests_cpu_time + std::clamp<Duration>(guests_cpu_time / 16, 1ms, kLongestGap);
    latest_.push_back(std::max(*time, 1ns));
    if (latest_.size() > kMostSamples) latest_.pop_front();
    sorted_.assign(latest_.begin(), latest_.end());
    std::ranges::sort(sorted_);
  }
  if (sorted_.empty()) return 0;
  // On average, the greatest of n samples lies above n/(n+1) of all.
  const Duration slowest = sorted_[sorted_.size() * threads / (threads + 1)];
  return 1 - to_seconds(sorted_.front()) / to_seconds(slowest);
}

}  // namespace vgrid
