// Finds links by name: those under `links`, `HOST:lan` and `SITE:uplink`.
#pragma once

#include <map>

#include "grid/directory.h"

namespace vgrid {

class LinkNames {
 public:
  LinkNames(const Grid& grid, const Directory& directory);

  bool is_declared(std::string_view name) const;
  /// Before `:lan`, anything that selects hosts may stand. Throws InputError.
  std::vector<LinkId> select(std::string_view name) const;

 private:
  const Grid& grid_;
  const Directory& directory_;
  /// By their names in lower case.
  std::multimap<std::string, LinkId> declared_;
  /// For each node, its LAN link or uplink.
  std::vector<std::optional<LinkId>> own_;
};

}  // namespace vgrid
