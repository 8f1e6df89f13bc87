// The grid's names, as one host finds them.
#pragma once

#include <optional>
#include <string>

#include "core/address.h"

namespace vgrid {

class NameSource {
 public:
  struct Name {
    std::string full;
    Ipv4 address;
    IpVersions ip = IpVersions::v4;
  };

  virtual ~NameSource() = default;
  virtual std::optional<Name> look_up(std::string_view name) const = 0;
  virtual std::optional<Name> look_up(IpAddress address) const = 0;
};

}  // namespace vgrid
