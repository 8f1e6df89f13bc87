// The grid's names, as the hosts of one site find them.
#pragma once

#include "grid/directory.h"
#include "interpose/task/name_source.h"

namespace vgrid {

class SiteNames : public NameSource {
 public:
  SiteNames(const Grid& grid, const Directory& directory, SiteId site)
      : grid_(grid), directory_(directory), site_(site) {}

  std::optional<Name> look_up(std::string_view name) const override {
    return name_of(directory_.look_up(name, site_));
  }
  std::optional<Name> look_up(IpAddress address) const override { return name_of(directory_.at(address)); }

 private:
  std::optional<Name> name_of(std::optional<NodeId> node) const {
    return node ? std::optional(Name{grid_[*node].name, grid_[*node].address, grid_[*node].ip})
                : std::nullopt;
  }

  const Grid& grid_;
  const Directory& directory_;
  SiteId site_;
};

}  // namespace vgrid
