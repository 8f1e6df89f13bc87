// A component's `vars` as parameters: what its user gives under `with`, and what `accepts` allows.
#pragma once

#include "grid/yaml/variables.h"

namespace vgrid {

/// Refuses a parameter that `definitions` lacks, and the absence of one that has no default.
void pass_parameters(const yaml::Value& use, const std::vector<yaml::Value>& given,
                     const std::vector<yaml::Value>& definitions, yaml::Variables& variables);

/// `rule` stands under a variable's name. It is a list of choices, or a pattern for each of the variable's
/// items.
void check_parameter(const yaml::Value& rule, const yaml::Value& use, yaml::Variables& variables);

}  // namespace vgrid
