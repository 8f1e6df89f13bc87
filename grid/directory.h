// Finds hosts, sites and routers by name or address, in a time that does not grow with the grid.
// Names match in any letter case.
#pragma once

#include <unordered_map>

#include "grid/experiment.h"

namespace vgrid {

class Directory {
 public:
  explicit Directory(const Grid& grid);

  /// The one host, site or router that `name` means. Throws InputError.
  NodeId node(std::string_view name) const;
  /// The one host that `name` means. Throws InputError.
  HostId host(std::string_view name) const;
  /// The one site that `name` means. Throws InputError.
  SiteId site(std::string_view name) const;
  /// The hosts of a name, a range, a site or `all`. Throws InputError.
  std::vector<HostId> select(std::string_view pattern) const;

  /// Its name without its sites if that is unique, and otherwise its full name.
  std::string shortest_name(NodeId node) const;

  /// What a guest in `site` finds under `name`.
  std::optional<NodeId> look_up(std::string_view name, SiteId site) const;
  /// The node that starts with this address, of either version.
  std::optional<NodeId> at(IpAddress address) const;

 private:
  const std::vector<NodeId>& matches(std::string_view name) const;
  void add_hosts(SiteId site, std::vector<HostId>& hosts) const;

  const Grid& grid_;
  /// Under the full name, and under each shorter one that drops sites from the right.
  std::unordered_map<std::string, std::vector<NodeId>> by_name_;
  std::unordered_map<std::uint32_t, NodeId> by_address_;
  /// A node's index among the hosts or the sites.
  std::vector<std::uint32_t> rank_;
};

}  // namespace vgrid
