#include "grid/import/graph/geography.h"

#include <cmath>
#include <numbers>
#include <set>

namespace vgrid::importer {

Place place_at(double latitude, double longitude) {
  const double north = latitude * std::numbers::pi / 180;
  const double east = longitude * std::numbers::pi / 180;
  return {std::cos(north) * std::cos(east), std::cos(north) * std::sin(east), std::sin(north)};
}

Duration fibre_latency(const Place& one, const Place& other) {
  constexpr double kEarthRadiusKm = 6371;
  constexpr Duration kPerKm = 5us;
  const double sine = std::hypot(one[1] * other[2] - one[2] * other[1], one[2] * other[0] - one[0] * other[2],
                                 one[0] * other[1] - one[1] * other[0]);
  const double cosine = one[0] * other[0] + one[1] * other[1] + one[2] * other[2];
  return std::chrono::round<std::chrono::microseconds>(
      scaled(kPerKm, kEarthRadiusKm * std::atan2(sine, cosine)));
}

std::vector<std::optional<Place>> with_gaps_filled(const Graph& graph,
                                                   const std::vector<std::optional<Place>>& known) {
  constexpr int kRounds = 100;
  std::vector<std::set<std::size_t>> neighbours(known.size());
  for (const Graph::Edge& edge : graph.edges) {
    if (edge.source == edge.target) continue;
    neighbours[edge.source].insert(edge.target);
    neighbours[edge.target].insert(edge.source);
  }
  // Outwards from the known places, so that each node has a neighbour with a place when its turn comes.
  std::vector<std::size_t> order;
  std::vector<bool> reached(known.size());
  for (std::size_t node = 0; node < known.size(); ++node) {
    reached[node] = known[node].has_value();
    if (reached[node]) order.push_back(node);
  }
  for (std::size_t i = 0; i < order.size(); ++i) {
    for (const std::size_t next : neighbours[order[i]]) {
      if (!reached[next]) order.push_back(next);
      reached[next] = true;
    }
  }
  std::vector<std::optional<Place>> places = known;
  for (int round = 0; round < kRounds; ++round) {
    for (const std::size_t node : order) {
      if (known[node]) continue;
      Place sum{};
      for (const std::size_t next : neighbours[node]) {
        const Place place = places[next].value_or(Place{});
        for (std::size_t axis = 0; axis < sum.size(); ++axis) sum[axis] += place[axis];
      }
      const double length = std::hypot(sum[0], sum[1], sum[2]);
      if (length > 0) places[node] = {sum[0] / length, sum[1] / length, sum[2] / length};
    }
  }
  return places;
}

}  // namespace vgrid::importer
