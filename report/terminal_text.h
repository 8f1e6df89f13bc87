// Text for a terminal.
#pragma once

#include <string>
#include <vector>

namespace vgrid {

using TextRow = std::vector<std::string>;

/// Guests' and users' text, without what a terminal would act on.
std::string printable(std::string_view text);
/// The first `left` columns are aligned to the left, and the others to the right.
std::string aligned(const std::vector<TextRow>& rows, std::size_t left);

}  // namespace vgrid
