#include "grid/script.h"

#include <algorithm>

namespace vgrid {

bool HostPartition::separates(HostId from, HostId to) const {
  const auto group_of = [this](HostId host) {
    return std::ranges::find_if(
        groups, [host](const auto& group) { return std::ranges::binary_search(group, host); });
  };
  const auto sender = group_of(from);
  const auto receiver = group_of(to);
  return sender != groups.end() && receiver != groups.end() &&
         (is_one_way ? sender < receiver : sender != receiver);
}

}  // namespace vgrid
