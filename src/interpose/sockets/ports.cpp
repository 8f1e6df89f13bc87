#include "interpose/sockets/ports.h"

#include <algorithm>

#include "interpose/sockets/socket.h"

namespace vgrid {
namespace {

// Linux's ip_local_port_range.
constexpr int kFirstEphemeral = 32768;
constexpr int kEphemeralCount = 61000 - kFirstEphemeral;

}  // namespace

void Ports::add(Socket& socket) { holders_[socket.local().port].push_back(&socket); }

void Ports::remove(const Socket& socket) {
  const auto entry = holders_.find(socket.local().port);
  std::erase(entry->second, &socket);
  if (entry->second.empty()) holders_.erase(entry);
}

const std::vector<Socket*>& Ports::holders(std::uint16_t port) const {
  static const std::vector<Socket*> nobody;
  const auto entry = holders_.find(port);
  return entry == holders_.end() ? nobody : entry->second;
}

bool Ports::is_free_for(const Socket& socket) const {
  return std::ranges::all_of(holders(socket.local().port), [&](const Socket* other) {
    return other == &socket || socket.can_share_port_with(*other);
  });
}

std::uint16_t Ports::next_ephemeral(const std::function<bool(std::uint16_t)>& suits) {
  for (int tried = 0; tried < kEphemeralCount; ++tried) {
    const auto port = static_cast<std::uint16_t>(kFirstEphemeral + next_++ % kEphemeralCount);
    if (!holders_.contains(port) && suits(port)) return port;
  }
  throw CallError{EADDRNOTAVAIL};
}

}  // namespace vgrid
