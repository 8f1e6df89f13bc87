// The energy that a run has used and the money that it has cost, for each host, link and instance.
#pragma once

#include "grid/run_report.h"
#include "report/records.h"

namespace vgrid {

struct Consumption {
  struct Use {
    Use& operator+=(const Use& other) {
      joules += other.joules;
      cost += other.cost;
      return *this;
    }

    double joules = 0;
    double cost = 0;
  };

  static Consumption of(const Grid& grid, const RunReport& report, const Records& records);

  /// Of the hosts and the links.
  Use total;
  /// These two have only what has a power or a price.
  std::map<HostId, Use> hosts;
  std::map<LinkId, Use> links;
  /// What each one's CPU time has added to its hosts'.
  std::vector<Use> instances;
};

}  // namespace vgrid
