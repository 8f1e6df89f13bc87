// Reads `metrics`.
#pragma once

#include "grid/experiment.h"
#include "grid/yaml/value.h"

namespace vgrid {

/// The columns that a sweep's table has besides its variables and metrics.
constexpr std::array<std::string_view, 4> kColumnsOfRun{"repeat", "seed", "status", "virtual_seconds"};

std::vector<Metric> read_metrics(const std::vector<yaml::Value>& entries, const std::vector<Task>& tasks);

}  // namespace vgrid
