#include "grid/read/fabric_spec.h"

#include <fmt/format.h>

#include "core/ids.h"
#include "grid/limits.h"
#include "grid/read/specs.h"

namespace vgrid {
namespace {

std::vector<std::size_t> read_counts(const yaml::Value& value) {
  constexpr std::size_t kMostLevels = 8;
  std::vector<std::size_t> counts;
  for (const yaml::Value& item : value.items()) counts.push_back(item.integer(1, limits::kSitesAndRouters));
  if (counts.empty() || counts.size() > kMostLevels)
    value.fail(fmt::format("must have 1 to {} numbers", kMostLevels));
  return counts;
}

/// One number stands for all.
std::vector<std::size_t> read_counts(const yaml::Value& value, std::size_t wanted) {
  std::vector<std::size_t> counts = read_counts(value);
  if (counts.size() == 1) counts.resize(wanted, counts[0]);
  if (counts.size() != wanted) value.fail(fmt::format("must be one number, or a list of {}", wanted));
  return counts;
}

yaml::Fields fabric_fields(const yaml::Value& value, std::optional<FabricSpec::Kind> kind) {
  const std::array<std::vector<std::string>, 3> own{
      {{"ports", "down", "up"}, {"dimensions"}, {"groups", "switches", "global_link"}}};
  std::vector<std::string> keys{"kind", "hosts_per_switch", "parallel", "link"};
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (!kind || index(*kind) == i) keys.insert(keys.end(), own[i].begin(), own[i].end());
  }
  return {value, keys};
}

// `ports` is the tree of Al-Fares and others (2008): three levels of like switches, with no bottleneck.
void read_fat_tree(const yaml::Value& value, const yaml::Fields& fields, FabricSpec& tree) {
  if (const auto ports = fields.find("ports")) {
    if (fields.find("down")) ports->fail("stands for `down`, so give only one of them");
    const std::size_t count = ports->integer(2, limits::kSitesAndRouters);
    if (count % 2 != 0) ports->fail("must be even, as half of a switch's ports lead up");
    tree.hosts_per_switch = count / 2;
    tree.sizes = {count / 2, count};
    tree.up = {count / 2, count / 2};
  } else if (fields.find("down")) {
    fields.require("hosts_per_switch");
    fields.require("up");
    tree.sizes = read_counts(fields.require("down"));
  } else {
    value.fail("a fat-tree needs `ports`, or else `hosts_per_switch`, `down` and `up`");
  }
  if (const auto up = fields.find("up")) tree.up = read_counts(*up, tree.sizes.size());
}

}  // namespace

FabricSpec read_fabric(const yaml::Value& value, const LinkSpec& lan) {
  using Kind = FabricSpec::Kind;
  const auto kind = static_cast<Kind>(
      fabric_fields(value, std::nullopt).require("kind").choice({kFabricNames.begin(), kFabricNames.end()}));
  const yaml::Fields fields = fabric_fields(value, kind);
  FabricSpec fabric{.kind = kind, .link = lan};
  if (kind == Kind::fat_tree) {
    read_fat_tree(value, fields, fabric);
  } else {
    fabric.sizes = read_counts(fields.require(kFabricSizeKeys.at(index(kind))));
  }
  if (kind == Kind::dragonfly) fabric.groups = fields.require("groups").integer(1, limits::kSitesAndRouters);
  if (const auto hosts = fields.find("hosts_per_switch"))
    fabric.hosts_per_switch = hosts->integer(1, limits::kHosts);
  fabric.parallel.assign(fabric.sizes.size() + (kind == Kind::dragonfly ? 1 : 0), 1);
  if (const auto parallel = fields.find("parallel"))
    fabric.parallel = read_counts(*parallel, fabric.parallel.size());
  if (const auto link = fields.find("link")) fabric.link = read_link_spec(link_fields(*link), lan);
  const auto global = fields.find("global_link");
  fabric.global_link = global ? read_link_spec(link_fields(*global), fabric.link) : fabric.link;
  return fabric;
}

}  // namespace vgrid
