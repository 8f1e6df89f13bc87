#include "interpose/net/ports.h"

#include <algorithm>

#include "interpose/net/socket.h"

namespace vgrid {

void Ports::add(Socket& socket) { holders_[socket.local().port].push_back(&socket); }

void Ports::add_accepted(const Socket& socket) { accepted_[socket.local().port].insert(&socket); }

void Ports::remove(const Socket& socket) {
  if (const auto entry = accepted_.find(socket.local().port);
      entry != accepted_.end() && entry->second.erase(&socket)) {
    if (entry->second.empty()) accepted_.erase(entry);
    return;
  }
  const auto entry = holders_.find(socket.local().port);
  std::erase(entry->second, &socket);
  if (entry->second.empty()) holders_.erase(entry);
}

const std::vector<Socket*>& Ports::holders(std::uint16_t port) const {
  static const std::vector<Socket*> nobody;
  const auto entry = holders_.find(port);
  return entry == holders_.end() ? nobody : entry->second;
}

std::vector<const Socket*> Ports::all() const {
  std::vector<const Socket*> sockets;
  for (const auto& [port, some] : holders_) sockets.insert(sockets.end(), some.begin(), some.end());
  for (const auto& [port, some] : accepted_) sockets.insert(sockets.end(), some.begin(), some.end());
  return sockets;
}

bool Ports::is_free_for(const Socket& socket) const {
  const auto allows = [&](const Socket* other) {
    return other == &socket || socket.can_share_port_with(*other);
  };
  const auto accepted = accepted_.find(socket.local().port);
  return std::ranges::all_of(holders(socket.local().port), allows) &&
         (accepted == accepted_.end() || std::ranges::all_of(accepted->second, allows));
}

std::uint16_t Ports::next_ephemeral(const NetSettings& settings,
                                    const std::function<bool(std::uint16_t)>& suits) {
  const auto [first, last] = settings.ip_local_port_range;
  for (auto tried = first; tried <= last; ++tried) {
    const auto port = static_cast<std::uint16_t>(first + next_++ % (last + 1 - first));
    if (!holders_.contains(port) && !accepted_.contains(port) && suits(port)) return port;
  }
  throw CallError{EADDRNOTAVAIL};
}

}  // namespace vgrid
