#include "grid/link_names.h"

#include <fmt/format.h>

#include "core/errors.h"
#include "core/text.h"

namespace vgrid {

LinkNames::LinkNames(const Grid& grid, const Directory& directory)
    : grid_(grid), directory_(directory), own_(grid.nodes.size()) {
  for (std::size_t i = 0; i < grid.links.size(); ++i) {
    const Link& link = grid.links[i];
    if (link.kind != Link::Kind::lan && link.kind != Link::Kind::uplink) {
      declared_.emplace(lower_case(link.name), static_cast<LinkId>(i));
    } else {
      own_[index(link.a)] = static_cast<LinkId>(i);
    }
  }
}

bool LinkNames::is_declared(std::string_view name) const { return declared_.contains(lower_case(name)); }

std::vector<LinkId> LinkNames::select(std::string_view name) const {
  const std::string lower = lower_case(name);
  const std::string_view owner = name.substr(0, name.rfind(':'));
  std::vector<LinkId> links;
  if (lower.ends_with(":lan")) {
    for (const HostId host : directory_.select(owner)) links.push_back(*own_[index(grid_[host].node)]);
    return links;
  }
  if (lower.ends_with(":uplink")) {
    const NodeId site = directory_.node(owner);
    if (grid_[site].host || !own_[index(site)])
      throw InputError(fmt::format("{} is not a nested site, so it has no uplink", grid_[site].name));
    return {*own_[index(site)]};
  }
  for (auto [entry, end] = declared_.equal_range(lower); entry != end; ++entry) {
    if (grid_[entry->second].name == name) return {entry->second};
    links.push_back(entry->second);
  }
  if (links.size() == 1) return links;
  std::vector<std::string> names;
  for (const auto& [key, id] : declared_) names.push_back(grid_[id].name);
  throw InputError(
      fmt::format("unknown link \"{}\"{} (a host's own is HOST:lan, a nested site's SITE:uplink)", name,
                  suggestion(name, names)));
}

}  // namespace vgrid
