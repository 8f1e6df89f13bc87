// A node's network as a real IP stack sees it: that of a virtual machine, or of a machine outside.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/address.h"

namespace vgrid {

class RawPort {
 public:
  virtual ~RawPort() = default;
  /// From now on `sink` gets the packets that end at this node: on a host all, and on a switch those that are
  /// not for the switch itself. They have IP headers, but no checksums to rely on.
  virtual void divert(std::function<void(std::string packet)> sink) = 0;
  /// Whether the address is somewhere beyond this port.
  virtual bool leads_to(IpAddress address) const = 0;
  /// Sends on a packet whose IP header is well formed and has no options.
  virtual void inject(std::string_view packet) = 0;
};

}  // namespace vgrid
