// The queueing discipline that a guest has put on an interface with `tc`. It delays and drops packets before
// they reach the link's own queue.
#pragma once

#include <queue>

#include "core/host_network.h"
#include "core/random.h"

namespace vgrid {

class Shaper {
 public:
  /// It counts a packet with its Ethernet header, as Linux does.
  static constexpr std::size_t kEthernetHeader = 14;

  explicit Shaper(RandomStream random) : random_(random) {}

  /// When each copy of an IP packet leaves: none if it is dropped, and two if it is duplicated.
  std::vector<Instant> admit(const Shaping& shaping, Bytes packet, Instant now);

 private:
  std::optional<Instant> pass(const Shaping::Bucket& bucket, Bytes frame, Instant now);
  Instant pass(const Shaping::Netem& netem, Bytes frame, Instant now);
  Duration draw_delay(const Shaping::Netem& netem);

  RandomStream random_;
  /// When each waiting frame leaves, and its size.
  using Waiting = std::pair<Instant, std::uint64_t>;
  std::priority_queue<Waiting, std::vector<Waiting>, std::greater<>> waiting_;
  std::uint64_t waiting_bytes_ = 0;
  Instant last_leaves_{};
  /// When the token bucket would be full again.
  Instant full_at_{};
};

}  // namespace vgrid
