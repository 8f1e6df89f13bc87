// What the runs of a sweep have yielded so far, and the statistics of that.
#pragma once

#include "report/sweep/plan.h"

namespace vgrid::sweep {

struct Yield {
  /// A summary's, or `error` where vgrid or the machine failed, or `pending`.
  std::string status = "pending";
  std::string reason;
  /// One for each of `SweepResults::columns`.
  std::vector<std::optional<double>> values;

  /// Whether to run it again would only repeat it.
  bool is_finished() const { return status != "pending" && status != "error" && status != "interrupted"; }
};

/// Of the runs that ended well and have the value.
struct Estimate {
  std::size_t runs = 0;
  std::optional<double> mean;
  /// Half the width of the mean's 95% confidence interval, by Student's t. It takes two runs.
  std::optional<double> margin;
};

struct Place {
  std::size_t point;
  std::size_t repeat;
};

class SweepResults {
 public:
  SweepResults(std::filesystem::path sweep_folder, Plan sweep_plan);

  /// Reads a run's folder again.
  void gather(std::size_t point, std::size_t repeat);
  std::size_t column_of(const std::string& metric) const;
  /// Of the runs that ended well.
  std::vector<double> sample(std::size_t point, std::size_t column) const;
  Estimate estimate(std::size_t point, std::size_t column) const;

  std::filesystem::path folder;
  Plan plan;
  /// `virtual_seconds`, and then the metrics.
  std::vector<Column> columns;
  /// By point and repeat.
  std::vector<std::vector<Yield>> yields;
};

}  // namespace vgrid::sweep
