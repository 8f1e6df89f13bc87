// When to save what a run has recorded so far, in case vgrid is killed. The pauses double, so that all
// savings together cost about as much as the last.
#pragma once

#include <algorithm>

#include "grid/run_report.h"

namespace vgrid {

class PeriodicFlush {
 public:
  /// `elapsed` is the run's real time.
  bool is_due(Duration elapsed) {
    if (elapsed < next_) return false;
    next_ = elapsed + std::min<Duration>(elapsed, 15min);
    return true;
  }

  /// How the run stands if it gets no further.
  static RunReport cut_short(RunReport report, Instant now, Duration elapsed) {
    report.status = RunReport::Status::interrupted;
    report.reason = "vgrid is still running or was killed, and these are the records of its last checkpoint";
    report.end = now;
    report.wall_time = elapsed;
    return report;
  }

 private:
  Duration next_ = 2s;
};

}  // namespace vgrid
