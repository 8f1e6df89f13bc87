// Latency from places on the globe.
#pragma once

#include <array>

#include "core/units.h"
#include "grid/import/graph/graph.h"

namespace vgrid::importer {

/// A direction from the Earth's centre.
using Place = std::array<double, 3>;

Place place_at(double latitude, double longitude);

/// Light in a fibre along the great circle, at 200,000 km/s, to the nearest microsecond.
Duration fibre_latency(const Place& one, const Place& other);

/// Puts each node that has no place in the middle of its neighbours. A part with no place at all stays so.
std::vector<std::optional<Place>> with_gaps_filled(const Graph& graph,
                                                   const std::vector<std::optional<Place>>& known);

}  // namespace vgrid::importer
