// Takes the values of an experiment's metrics from a run's logs.
#pragma once

#include "report/folder.h"

namespace vgrid {

struct MetricValue {
  const Metric* metric;
  std::optional<double> value;
  /// Why there is none.
  std::string problem;
};

std::vector<MetricValue> take_metrics(const Experiment& experiment, const RunReport& report,
                                      const ResultsFolder& folder);

/// Why these values fail the run, if they do.
std::optional<std::string> find_broken_bound(const std::vector<MetricValue>& values);

}  // namespace vgrid
