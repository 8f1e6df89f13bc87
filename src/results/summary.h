// A run's outcome: summary.json for programs, and a few lines for the terminal.
#pragma once

#include "results/run_recorder.h"

namespace vgrid {

void write_summary(const ResultsFolder& folder, const Experiment& experiment, const RunReport& report,
                   const RunRecorder& recorder);

/// The jobs with their virtual times. A job with many instances takes one row.
std::string job_table(const Experiment& experiment, const RunReport& report);

/// What went wrong, the last words of whoever is at fault, and who was waiting for what.
std::string failure_text(const RunReport& report, const ResultsFolder* folder);

}  // namespace vgrid
