// What a path is like at time 0, worked out without running.
#pragma once

#include "grid/experiment.h"

namespace vgrid {

struct PathForecast {
  /// Both ends included.
  std::vector<NodeId> nodes;
  std::vector<LinkId> links;
  /// How many are as good. The other figures are those of the first.
  double equal_paths = 1;
  /// The links' latencies, there and back.
  Duration round_trip{};
  /// That, and the time to send `ping`'s usual packet over each link and back.
  Duration ping{};
  LinkId bottleneck{};
  /// What background traffic leaves of it.
  BitRate capacity{UINT64_MAX};
  /// TCP's share of that, where neither loss nor a window limits it.
  BitRate goodput;
  Bytes mtu;
  double loss = 0;
  double loss_back = 0;
};

/// Throws InputError where no path is up.
PathForecast forecast_path(const Experiment& experiment, NodeId from, NodeId to);

}  // namespace vgrid
