// The names of the constants and flags that system calls take, for traces.
#pragma once

#include <optional>
#include <string>

namespace vgrid {

/// `kind` is a letter as in CallSpec. Nothing if that stands for no constants. Unknown values are shown as
/// numbers.
std::optional<std::string> constant_text(char kind, int value);

}  // namespace vgrid
