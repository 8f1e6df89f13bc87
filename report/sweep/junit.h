// A sweep's runs as JUnit XML, which continuous integration can show.
#pragma once

#include "report/sweep/sweep_results.h"

namespace vgrid::sweep {

/// Each combination is a suite, and each run a case.
void write_junit(const SweepResults& results, const std::filesystem::path& file);

}  // namespace vgrid::sweep
