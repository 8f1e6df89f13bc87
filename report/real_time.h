// Says where a run's real time went, and what would make it faster.
#pragma once

#include <functional>
#include <string>

#include "core/units.h"
#include "grid/run_report.h"
#include "report/records.h"

namespace vgrid {

/// The times and counts are sums over the workers.
struct RealTimeUse {
  static RealTimeUse of(const Experiment& experiment, const RunReport& report, const Records& records);

  Duration guests{};
  Duration own{};
  Duration waiting{};
  /// Each worker's whole real time.
  Duration all{};
  std::uint64_t events = 0;
  std::uint64_t turns = 0;
  bool has_packet_model = false;
  std::size_t workers = 1;
  /// Is asked only where it matters, as it takes a partition of the grid.
  std::function<bool()> could_use_more_workers = [] { return false; };
};

/// One line.
std::string real_time_text(const RealTimeUse& use);

}  // namespace vgrid
