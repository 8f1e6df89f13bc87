#include "core/timing.h"

#include <sys/socket.h>

#include <string>

namespace vgrid {

// The two ends take turns, so that TCP's acknowledgements travel with the data.
TransferCosts time_transfers(int one, int other) {
  constexpr std::size_t kLargeKib = 32;
  constexpr int kRounds = 24;
  std::string buffer(kLargeKib * 1024, '\0');
  const auto time_size = [&](std::size_t size) {
    std::vector<Duration> sends;
    std::vector<Duration> receives;
    for (int round = 0; round < kRounds; ++round) {
      std::swap(one, other);
      const auto before = RealClock::now();
      const auto start = RealClock::now();
      const ssize_t sent = send(one, buffer.data(), size, MSG_DONTWAIT | MSG_NOSIGNAL);
      const auto middle = RealClock::now();
      if (sent > 0) recv(other, buffer.data(), sent, MSG_WAITALL);
      receives.push_back(RealClock::now() - middle - (start - before));
      sends.push_back(middle - start - (start - before));
    }
    return std::pair(std::max(median_of(sends), 0ns), std::max(median_of(receives), 0ns));
  };
  const auto [large_send, large_receive] = time_size(buffer.size());
  const auto [send, receive] = time_size(1);
  return {send, std::max(large_send - send, 0ns) / kLargeKib, receive,
          std::max(large_receive - receive, 0ns) / kLargeKib};
}

}  // namespace vgrid
