// Takes out of a list what a test does not need, as in delta debugging (Zeller and Hildebrandt, 2002).
#pragma once

#include <algorithm>
#include <vector>

namespace vgrid {

/// `holds` is true of `items`. It is true of the result too, and not of the result less any one item.
template <class Item, class Test>
std::vector<Item> shrink(std::vector<Item> items, Test holds) {
  for (auto size = std::ssize(items); size > 0;) {
    const std::size_t before = items.size();
    for (auto end = std::ssize(items); end > 0; end -= size) {
      std::vector<Item> fewer = items;
      fewer.erase(fewer.begin() + std::max(end - size, 0L), fewer.begin() + end);
      if (holds(fewer)) items = std::move(fewer);
    }
    // To drop one item can make another needless.
    if (size > 1 || items.size() == before) size /= 2;
  }
  return items;
}

}  // namespace vgrid
