// All that is known of a run when its results are written.
#pragma once

#include "report/metrics.h"
#include "report/run_recorder.h"

namespace vgrid {

struct RunOutcome {
  const Experiment& experiment;
  const ResultsFolder& folder;
  const RunReport& report;
  RunRecorder& recorder;
  std::vector<MetricValue> metrics;

  /// Empty if the same file and seed will give the same fingerprint.
  std::vector<std::string> reasons_not_repeatable() const {
    std::vector<std::string> reasons = recorder.reasons_not_repeatable();
    if (report.status == RunReport::Status::interrupted || report.machine_failed)
      reasons.emplace_back("the run was cut short");
    return reasons;
  }
};

}  // namespace vgrid
