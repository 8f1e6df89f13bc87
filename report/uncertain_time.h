// Tells the user which jobs and services have times that should not be trusted, and why.
#pragma once

#include "grid/run_report.h"

namespace vgrid {

/// A sentence for each of the few jobs and services with the largest uncertain share above 10% of their
/// elapsed time, and one that counts the rest. One with several instances is judged by its worst.
std::vector<std::string> uncertainty_notes(const RunReport& report);

}  // namespace vgrid
