#include "interpose/fs/core_sets.h"

#include <fmt/format.h>

#include <algorithm>

namespace vgrid {

std::string core_list(const std::vector<bool>& cores) {
  std::vector<std::string> ranges;
  for (auto first = cores.begin(); (first = std::find(first, cores.end(), true)) != cores.end();) {
    const auto end = std::find(first, cores.end(), false);
    ranges.push_back(std::to_string(first - cores.begin()));
    if (end - first > 1) ranges.back() += fmt::format("-{}", end - cores.begin() - 1);
    first = end;
  }
  return fmt::format("{}", fmt::join(ranges, ","));
}

std::string core_mask(const std::vector<bool>& cores) {
  std::string text;
  for (std::size_t first = 0; first < cores.size(); first += 4) {
    int digit = 0;
    for (std::size_t core = first; core < std::min(first + 4, cores.size()); ++core)
      digit |= cores[core] << core % 4;
    text = fmt::format("{:x}{}{}", digit, first > 0 && first % 32 == 0 ? "," : "", text);
  }
  return text;
}

}  // namespace vgrid
