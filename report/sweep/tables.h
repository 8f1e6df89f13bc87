// A sweep's results in their several forms.
#pragma once

#include "report/sweep/sweep_results.h"

namespace vgrid::sweep {

/// Writes sweep.csv, means.csv and report.html, and returns the path of the last.
std::filesystem::path write_tables(const SweepResults& results);
/// The means with their intervals, for a terminal.
std::string means_text(const SweepResults& results);

/// What a search has found, in a few lines.
std::string finding_text(const SweepResults& results);

}  // namespace vgrid::sweep
