// A sweep's results in their several forms.
#pragma once

#include "results/sweep/harvest.h"

namespace vgrid::sweep {

/// Writes sweep.csv, means.csv and report.html, and returns the path of the last.
std::filesystem::path write_tables(const Harvest& harvest);
/// The means with their intervals, for a terminal.
std::string means_text(const Harvest& harvest);

}  // namespace vgrid::sweep
