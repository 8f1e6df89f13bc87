// Says where a run's real time went, and what would make it faster.
#pragma once

#include <string>

#include "core/units.h"

namespace vgrid {

/// The times and counts are sums over the workers.
struct RealTimeUse {
  Duration guests{};
  Duration own{};
  Duration waiting{};
  /// Each worker's whole real time.
  Duration all{};
  std::uint64_t events = 0;
  std::uint64_t turns = 0;
  bool has_packet_model = false;
  bool could_use_more_workers = false;
};

/// One line.
std::string real_time_text(const RealTimeUse& use);

}  // namespace vgrid
