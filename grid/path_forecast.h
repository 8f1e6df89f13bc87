// What a path is like at time 0, worked out without running.
#pragma once

#include "grid/experiment.h"

namespace vgrid {

struct PathForecast {
  /// Both ends included.
  std::vector<NodeId> nodes;
  std::vector<LinkId> links;
  /// Twice the links' latencies.
  Duration round_trip{};
  /// That, and the time to send `ping`'s usual packet over each link and back.
  Duration ping{};
  LinkId bottleneck{};
  /// What background traffic leaves of it.
  BitRate capacity{UINT64_MAX};
  /// TCP's share of that, where neither loss nor a window limits it.
  BitRate goodput;
  Bytes mtu;
  /// One way.
  double loss = 0;
};

/// Throws InputError where no path is up.
PathForecast forecast_path(const Experiment& experiment, NodeId from, NodeId to);

}  // namespace vgrid
