// The multicast groups that a socket has joined, each with the sources that it wants or has blocked (RFC
// 3678).
#pragma once

#include <map>
#include <set>

#include "core/host_network.h"
#include "interpose/net/option_table.h"

namespace vgrid {

class Memberships {
 public:
  static bool is_changed_by(OptionName option);
  /// Throws CallError as Linux would.
  void change(OptionName option, std::string_view value, const HostNetwork& host);

  bool has_joined(IpAddress group, Interface interface) const { return groups_.contains({group, interface}); }
  /// For a group that it has joined.
  bool wants(IpAddress group, Interface interface, IpAddress source) const;

 private:
  struct Filter {
    /// Whether the sources are the wanted ones, and not the blocked.
    bool includes;
    std::set<IpAddress> sources;
  };
  std::map<std::pair<IpAddress, Interface>, Filter> groups_;
};

/// The interface that an option names by its index or, if that is 0, by an address of it. Nothing if there is
/// none.
std::optional<Interface> interface_meant(const HostNetwork& host, std::int64_t number, IpAddress address);

}  // namespace vgrid
