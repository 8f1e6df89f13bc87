// All that is known of a run when its results are written.
#pragma once

#include <algorithm>

#include "report/consumption.h"
#include "report/metrics.h"
#include "report/run_recorder.h"

namespace vgrid {

struct RunOutcome {
  const Experiment& experiment;
  const ResultsFolder& folder;
  const RunReport& report;
  RunRecorder& recorder;
  std::vector<MetricValue> metrics;

  Consumption consumption() const { return Consumption::of(experiment.grid, report, recorder.records); }

  /// Empty if the same file and seed will give the same fingerprint.
  std::vector<std::string> reasons_not_repeatable() const {
    std::vector<std::string> reasons;
    if (experiment.cpu == CpuMode::measured) reasons.emplace_back("cpu: measured");
    if (experiment.time.starts_now) reasons.emplace_back("start: now");
    std::ranges::copy(reasons_of_machine(), std::back_inserter(reasons));
    return reasons;
  }

  /// Empty if `vgrid replay` will.
  std::vector<std::string> reasons_not_replayable() const {
    if (!experiment.must_repeat()) return {"cpu: measured, without --record"};
    std::vector<std::string> reasons = reasons_of_machine();
    if (std::ranges::any_of(report.workers, [](const WorkerReport& worker) { return worker.speed != 1; }))
      reasons.emplace_back("its workers were on machines of different speeds");
    return reasons;
  }

  std::vector<std::string> reasons_of_machine() const {
    std::vector<std::string> reasons = recorder.reasons_not_repeatable();
    if (report.status == RunReport::Status::interrupted || report.machine_failed)
      reasons.emplace_back("the run was cut short");
    return reasons;
  }
};

}  // namespace vgrid
