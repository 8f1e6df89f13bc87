// Times small operations of this machine, for calibration.
#pragma once

#include <algorithm>
#include <vector>

#include "core/cycle_counter.h"
#include "core/units.h"

namespace vgrid {

inline Duration median_of(std::vector<Duration> times) {
  std::ranges::nth_element(times, times.begin() + std::ssize(times) / 2);
  return times[times.size() / 2];
}

/// What one `operation` takes, as the median over some batches.
template <class Operation>
Duration time_each(int in_batch, Operation operation) {
  constexpr int kBatches = 9;
  std::vector<Duration> times;
  for (int batch = 0; batch < kBatches; ++batch) {
    const auto before = RealClock::now();
    const auto start = RealClock::now();
    for (int i = 0; i < in_batch; ++i) operation();
    times.push_back(std::max((RealClock::now() - start - (start - before)) / in_batch, 0ns));
  }
  return median_of(std::move(times));
}

/// What a transfer on a stream socket costs the thread that makes it.
struct TransferCosts {
  Duration send{};
  Duration send_kib{};
  Duration receive{};
  Duration receive_kib{};

  Duration of(bool sends, std::size_t bytes) const {
    return (sends ? send : receive) + (sends ? send_kib : receive_kib) * static_cast<long>(bytes) / 1024;
  }
};

/// For two connected sockets.
TransferCosts time_transfers(int one, int other);

}  // namespace vgrid
