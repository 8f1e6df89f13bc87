// NETLINK_ROUTE, by which `ip`, `tc` and the C library see and change a host's interfaces, addresses and
// routes.
#pragma once

#include "interpose/net/host_sockets.h"
#include "interpose/netlink/qdiscs.h"

namespace vgrid::netlink {

class Rtnetlink {
 public:
  struct Effect {
    /// When the rest of the grid will know of it.
    Instant known_at;
    /// For those who listen, each with its group.
    std::vector<std::pair<std::uint32_t, Reply>> notices;
  };

  explicit Rtnetlink(HostSockets& sockets) : sockets_(sockets) {}

  static bool is_question(const Request& request);
  /// These two throw CallError or NotModelled.
  Replies describe(const Request& request) const;
  Effect change(const Request& request);
  void reboot() { qdiscs_ = {}; }

 private:
  const HostNetwork& network() const { return sockets_.transport().settings(); }
  Reply describe_link(Interface interface) const;
  void change_link(const Request& request, HostNetwork& changed) const;

  HostSockets& sockets_;
  Qdiscs qdiscs_;
};

}  // namespace vgrid::netlink
