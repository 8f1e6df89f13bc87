#include "grid/import/simgrid/topologies.h"

#include <fmt/format.h>

#include "core/text.h"
#include "grid/import/simgrid/units.h"
#include "grid/limits.h"

namespace vgrid::importer {
namespace {

using Numbers = std::vector<std::size_t>;

/// "2;4,4" gives two lists.
std::vector<Numbers> lists_in(std::string_view text) {
  std::vector<Numbers> lists;
  for (const std::string_view list : split(text, ';')) {
    lists.emplace_back();
    for (const std::string_view number : split(list, ',')) {
      const std::size_t count = lists.back().emplace_back(simgrid_count(trimmed(number)));
      if (count == 0 || count > limits::kHosts)
        throw InputError(fmt::format("each number must be from 1 to {}", limits::kHosts));
    }
  }
  return lists;
}

// "Levels; nodes below each switch; switches above each node; links between them", from the hosts upwards.
std::optional<FabricSpec> fat_tree_of(const std::vector<Numbers>& lists, const std::string& id,
                                      Notes& notes) {
  const auto has_each_level = [&](const Numbers& list) { return list.size() == lists[0][0]; };
  if (lists.size() != 4 || lists[0].size() != 1 ||
      !std::all_of(lists.begin() + 1, lists.end(), has_each_level))
    throw InputError("expected the number of levels and three lists of that length, such as 2;4,4;1,2;1,2");
  const auto above_leaves = [&](std::size_t list) {
    return Numbers(lists[list].begin() + 1, lists[list].end());
  };
  FabricSpec tree{FabricSpec::Kind::fat_tree, lists[1][0], above_leaves(1), above_leaves(2), above_leaves(3)};
  const std::size_t planes = lists[2][0];
  if (planes * lists[3][0] > 1)
    notes.add("changed: a host has one link to one switch, and not several, in", shown(id));
  for (std::size_t& links : tree.parallel) links *= planes;
  return tree.sizes.empty() ? std::nullopt : std::optional(tree);
}

// "Groups, links; chassis in a group, links; routers in a chassis, links; nodes on a router".
FabricSpec dragonfly_of(const std::vector<Numbers>& lists) {
  if (lists.size() != 4 || lists[0].size() != 2 || lists[1].size() != 2 || lists[2].size() != 2 ||
      lists[3].size() != 1)
    throw InputError("expected three pairs and a number, such as 3,4;4,3;5,1;2");
  return {FabricSpec::Kind::dragonfly,
          lists[3][0],
          {lists[2][0], lists[1][0]},
          {},
          {lists[2][1], lists[1][1], lists[0][1]},
          lists[0][0]};
}

}  // namespace

std::optional<FabricSpec> read_topology(Element& cluster, const Figures& cable, Notes& notes) {
  const std::string id = cluster.required("id");
  const std::string kind = lower_case(cluster.text("topology"));
  if (kind.empty() || kind == "flat") return std::nullopt;
  if (kind != "fat_tree" && kind != "torus" && kind != "dragonfly")
    cluster.fail(fmt::format("the topology {} is not one of FLAT, FAT_TREE, TORUS and DRAGONFLY",
                             shown(cluster.text("topology"))));
  auto fabric = cluster.parsed("topo_parameters", [&](std::string_view text) -> std::optional<FabricSpec> {
    const std::vector<Numbers> lists = lists_in(text);
    if (kind == "fat_tree") return fat_tree_of(lists, id, notes);
    if (kind == "dragonfly") return dragonfly_of(lists);
    if (lists.size() != 1) throw InputError("expected the dimensions, such as 3,2,2");
    return FabricSpec{
        .kind = FabricSpec::Kind::torus, .sizes = lists[0], .parallel = Numbers(lists[0].size(), 1)};
  });
  if (!fabric) return std::nullopt;
  fabric->link = {.bandwidth = cable.bandwidth, .latency = cable.latency};
  notes.add("changed: flows take any of the shortest paths by a hash, where SimGrid has one fixed route, in",
            shown(id));
  return fabric;
}

}  // namespace vgrid::importer
