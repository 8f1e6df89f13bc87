#include "grid/directory.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/errors.h"
#include "core/text.h"
#include "grid/ranges.h"

namespace vgrid {
namespace {

std::string title(const Node& node) {
  if (node.kind == Node::Kind::router) return "router " + node.name;
  return (node.kind == Node::Kind::host ? "host " : "site ") + node.name;
}

}  // namespace

Directory::Directory(const Grid& grid) : grid_(grid), rank_(grid.nodes.size()) {
  by_name_.reserve(2 * grid.nodes.size());
  for (std::size_t i = 0; i < grid.nodes.size(); ++i) {
    const std::string name = lower_case(grid.nodes[i].name);
    for (std::size_t dot = 0; dot != std::string::npos;) {
      dot = name.find('.', dot + 1);
      by_name_[name.substr(0, dot)].push_back(static_cast<NodeId>(i));
    }
    by_address_.emplace(grid.nodes[i].address.bits, static_cast<NodeId>(i));
  }
  for (std::size_t i = 0; i < grid.hosts.size(); ++i) rank_[index(grid.hosts[i].node)] = i;
  for (std::size_t i = 0; i < grid.sites.size(); ++i) rank_[index(grid.sites[i].node)] = i;
}

const std::vector<NodeId>& Directory::matches(std::string_view name) const {
  static const std::vector<NodeId> none;
  const auto found = by_name_.find(lower_case(name));
  return found == by_name_.end() ? none : found->second;
}

NodeId Directory::node(std::string_view name) const {
  const std::vector<NodeId>& found = matches(name);
  if (found.size() == 1) return found[0];
  if (found.empty()) {
    std::vector<std::string> names;
    const bool full = name.find('.') != std::string_view::npos;
    for (const Node& node : grid_.nodes)
      names.push_back(full ? node.name : node.name.substr(0, node.name.find('.')));
    throw InputError(fmt::format("unknown host, site or router \"{}\"{}", name, suggestion(name, names)));
  }
  // A full name with a dot has no longer spelling, so it wins over the names that it abbreviates.
  for (const NodeId id : found) {
    if (name.find('.') != std::string_view::npos && grid_[id].name.size() == name.size()) return id;
  }
  std::vector<std::string> titles;
  for (std::size_t i = 0; i < std::min<std::size_t>(found.size(), 5); ++i)
    titles.push_back(title(grid_[found[i]]));
  throw InputError(fmt::format("\"{}\" could mean {}", name, fmt::join(titles, " or ")));
}

HostId Directory::host(std::string_view name) const {
  const NodeId id = node(name);
  if (grid_[id].kind != Node::Kind::host) throw InputError(fmt::format("{} is not a host", title(grid_[id])));
  return static_cast<HostId>(rank_[index(id)]);
}

SiteId Directory::site(std::string_view name) const {
  const Node& found = grid_[node(name)];
  if (found.kind != Node::Kind::site) throw InputError(fmt::format("{} is not a site", title(found)));
  return found.site.value();
}

std::vector<HostId> Directory::select(std::string_view pattern) const {
  std::vector<HostId> hosts;
  if (lower_case(pattern) == "all") {
    for (std::size_t i = 0; i < grid_.hosts.size(); ++i) hosts.push_back(static_cast<HostId>(i));
    return hosts;
  }
  for (const std::string& name : expand_range(pattern)) {
    const NodeId id = node(name);
    if (grid_[id].kind == Node::Kind::site) {
      add_hosts(static_cast<SiteId>(rank_[index(id)]), hosts);
    } else {
      hosts.push_back(host(name));
    }
  }
  return hosts;
}

void Directory::add_hosts(SiteId site, std::vector<HostId>& hosts) const {
  hosts.insert(hosts.end(), grid_[site].hosts.begin(), grid_[site].hosts.end());
  for (const SiteId child : grid_[site].children) add_hosts(child, hosts);
}

std::string Directory::shortest_name(NodeId node) const {
  const std::string& full = grid_[node].name;
  const std::string label = full.substr(0, full.find('.'));
  return matches(label).size() == 1 ? label : full;
}

std::optional<NodeId> Directory::look_up(std::string_view name, SiteId site) const {
  const auto exactly = [&](const std::string& full) -> std::optional<NodeId> {
    for (const NodeId id : matches(full)) {
      if (grid_[id].name.size() == full.size()) return id;
    }
    return std::nullopt;
  };
  if (const auto near = exactly(fmt::format("{}.{}", name, grid_.name_of(site)))) return near;
  const std::vector<NodeId>& found = matches(name);
  if (found.size() == 1) return found[0];
  return name.find('.') == std::string_view::npos ? std::nullopt : exactly(std::string(name));
}

std::optional<NodeId> Directory::at(IpAddress address) const {
  const Ipv4 number = address.v4();
  const auto found = by_address_.find(number.bits);
  if (found == by_address_.end() || !speaks(grid_[found->second].ip, address)) return std::nullopt;
  const bool is_its =
      address.is_v4() || address == ipv6_of(number) || address == ipv6_of(number, kLinkLocalAddresses);
  return is_its ? std::optional(found->second) : std::nullopt;
}

}  // namespace vgrid
