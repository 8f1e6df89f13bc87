// Disjoint sets of indexes.
#pragma once

#include <numeric>
#include <vector>

namespace vgrid {

class DisjointSets {
 public:
  explicit DisjointSets(std::size_t size) : parents_(size) { std::iota(parents_.begin(), parents_.end(), 0); }

  std::size_t leader(std::size_t member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }

  /// The leader of `kept` leads the union.
  void unite(std::size_t kept, std::size_t other) { parents_[leader(other)] = leader(kept); }

 private:
  std::vector<std::size_t> parents_;
};

}  // namespace vgrid
