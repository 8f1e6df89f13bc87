#include "grid/partition.h"

#include <set>

namespace vgrid {

// Dijkstra's search.
std::vector<Duration> Partition::lookaheads_to(std::size_t worker) const {
  std::vector<std::vector<std::pair<std::size_t, Duration>>> neighbours(workers);
  for (const auto& [a, b, delay] : borders) {
    neighbours[a].emplace_back(b, delay);
    neighbours[b].emplace_back(a, delay);
  }
  std::vector<Duration> least(workers, longest_lookahead);
  for (std::set<std::pair<Duration, std::size_t>> open{{0s, worker}}; !open.empty();) {
    const auto [distance, nearest] = open.extract(open.begin()).value();
    for (const auto& [other, delay] : neighbours[nearest]) {
      if (distance + delay < least[other]) open.emplace(least[other] = distance + delay, other);
    }
  }
  return least;
}

}  // namespace vgrid
