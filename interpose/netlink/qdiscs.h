// The queueing disciplines that `tc` may put at the root of an interface: netem and tbf.
#pragma once

#include "core/net_counters.h"
#include "interpose/netlink/message.h"

namespace vgrid::netlink {

class Qdiscs {
 public:
  /// Takes RTM_NEWQDISC or RTM_DELQDISC. Throws CallError or NotModelled, and then changes nothing.
  void change(const Request& request, HostNetwork& network);
  std::string message(Interface interface, const InterfaceCounters& counters) const;
  const std::string& kind(Interface interface) const { return roots_[interface].kind; }

 private:
  /// As the guest has given it.
  struct Root {
    std::string kind = "noqueue";
    std::uint32_t handle = 0;
    std::string options;
  };
  PerInterface<Root> roots_;
};

}  // namespace vgrid::netlink
