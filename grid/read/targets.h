// Reads what an event or a trace acts on, and the settings that it can change there.
#pragma once

#include <functional>

#include "grid/components/fragments.h"
#include "grid/link_names.h"

namespace vgrid {

/// Where an event or trace is written. A name is looked up in its own fragment, and then in those around it.
class NameScope {
 public:
  /// That of the experiment, in which all names are full.
  NameScope() = default;
  NameScope(const std::vector<Fragment>& fragments, const Fragment& own);

  /// The last of them, if none `exists`.
  std::string full_name(const std::string& name, const std::function<bool(const std::string&)>& exists) const;

 private:
  std::vector<const Fragment*> components_;
};

class TargetReader {
 public:
  TargetReader(const Grid& grid, const Directory& directory)
      : directory_(directory), links_(grid, directory) {}

  std::vector<LinkId> links(const yaml::Value& names, const NameScope& scope);
  std::vector<HostId> hosts(const yaml::Value& names);
  /// Refuses more than the limit in all.
  void count(std::size_t targets, const yaml::Value& where);

 private:
  const Directory& directory_;
  LinkNames links_;
  std::size_t targets_ = 0;
};

Instant parse_instant(std::string_view text);
/// Those that a trace can change too.
std::vector<std::string> settable_keys(bool of_links);
void set_key(Change& change, const std::string& key, std::string_view text);

}  // namespace vgrid
