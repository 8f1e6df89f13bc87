// Which sockets hold the ports of one protocol on one host.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <vector>

#include "core/net_settings.h"

namespace vgrid {

class Socket;

class Ports {
 public:
  /// `start` decides the first ephemeral port.
  explicit Ports(std::uint64_t start) : next_(start) {}

  void add(Socket& socket);
  /// A connection that was accepted holds its port too, but gets nothing that is sent to it.
  void add_accepted(const Socket& socket);
  void remove(const Socket& socket);
  /// Oldest first.
  const std::vector<Socket*>& holders(std::uint16_t port) const;
  /// By port. The order of the accepted ones is not repeatable.
  std::vector<const Socket*> all() const;
  /// Whether no other socket stands in the way of this one's address.
  bool is_free_for(const Socket& socket) const;
  /// A port that nobody holds and that `suits`. Throws CallError if there is none.
  std::uint16_t next_ephemeral(const NetSettings& settings, const std::function<bool(std::uint16_t)>& suits);

 private:
  std::map<std::uint16_t, std::vector<Socket*>> holders_;
  std::map<std::uint16_t, std::set<const Socket*>> accepted_;
  std::uint64_t next_;
};

}  // namespace vgrid
