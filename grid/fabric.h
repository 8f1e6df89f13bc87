// The switches and links that take the place of a site's one switch.
#pragma once

#include <string>
#include <vector>

#include "grid/link_spec.h"

namespace vgrid {

struct FabricSpec {
  enum class Kind { fat_tree, torus, dragonfly };
  Kind kind = Kind::fat_tree;
  std::size_t hosts_per_switch = 1;
  /// In a fat-tree, how many switches are below each switch, for each level above the leaves. In a torus, its
  /// dimensions. In a dragonfly, the dimensions of a group, along each of which all switches are joined.
  std::vector<std::size_t> sizes;
  /// In a fat-tree, how many switches are above each switch, for each level below the top.
  std::vector<std::size_t> up;
  /// How many links join two switches, for each of `sizes`, and in a dragonfly then for those of two groups.
  std::vector<std::size_t> parallel;
  std::size_t groups = 1;
  LinkSpec link;
  /// Between a dragonfly's groups.
  LinkSpec global_link;
};

constexpr std::array<std::string_view, 3> kFabricNames{"fat-tree", "torus", "dragonfly"};
/// The key for `sizes`, in each kind.
constexpr std::array<std::string_view, 3> kFabricSizeKeys{"down", "dimensions", "switches"};

struct FabricPlan {
  struct Cable {
    std::size_t a;
    std::size_t b;
    /// Counts the parallel links.
    std::size_t copy;
    bool is_global;
  };
  /// Their names. The first is the site's own, at which links from outside end.
  std::vector<std::string> switches;
  /// The switches that take hosts, in the order in which they fill.
  std::vector<std::size_t> leaves;
  std::vector<Cable> cables;
};

/// Throws InputError for a fabric past the limits.
FabricPlan plan_of(const FabricSpec& fabric);

}  // namespace vgrid
