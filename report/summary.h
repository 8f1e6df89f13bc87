// A run's outcome: summary.json for programs, and a few lines for the terminal.
#pragma once

#include "report/outcome.h"

namespace vgrid {

void write_summary(const RunOutcome& outcome);

struct LogTail {
  std::filesystem::path log;
  /// A few lines, without control characters.
  std::string text;
};
/// The end of the errors of the instance at fault, or else of its output.
std::optional<LogTail> last_words(const RunReport& report, const ResultsFolder& folder);

/// The jobs with their virtual times. A job with many instances takes one row.
std::string job_table(const Experiment& experiment, const RunReport& report);

/// A line for each metric that has a value.
std::string metrics_text(const std::vector<MetricValue>& metrics);
std::string consumption_text(const Grid& grid, const Consumption::Use& total);

/// A line for each of the few jobs and services with much uncertain time.
std::string uncertainty_text(const RunReport& report);

/// What went wrong, the last words of whoever is at fault, and who was waiting for what.
std::string failure_text(const RunReport& report, const ResultsFolder* folder);

}  // namespace vgrid
