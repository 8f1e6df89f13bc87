// From an experiment file to an Experiment. Any fault is an InputError that names file, line and key.
#pragma once

#include "grid/experiment.h"

namespace vgrid {

/// `assignments` change variables, each as `NAME=VALUE`.
Experiment load_experiment(const std::filesystem::path& file,
                           const std::vector<std::string>& assignments = {});

/// The same for text already read from `file`.
Experiment parse_experiment(const std::string& text, const std::filesystem::path& file,
                            const std::vector<std::string>& assignments = {});

/// "max", or a factor such as "0.5x".
std::optional<double> parse_pace(std::string_view text);

}  // namespace vgrid
