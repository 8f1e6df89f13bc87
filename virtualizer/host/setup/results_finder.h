// Finds the results folders in an input folder, so that a run sees the same input however many came before.
#pragma once

#include <filesystem>
#include <vector>

namespace vgrid::setup {

/// `current` is this run's own, which is found however deep it lies.
std::vector<std::filesystem::path> find_results(const std::filesystem::path& input,
                                                const std::filesystem::path& current);

}  // namespace vgrid::setup
