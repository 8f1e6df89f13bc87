#include "netsim/host/neighbours.h"

#include <algorithm>

namespace vgrid {
namespace {

/// Three requests, a second apart.
constexpr Duration kSearchTime = 3s;
/// A known neighbour is trusted for this long, and then for a little more once it is used again.
constexpr Duration kReachableTime = 30s;
constexpr Duration kDelayOfFirstProbe = 5s;
constexpr std::size_t kMostWaiting = 100;

}  // namespace

bool Neighbours::is_dead_neighbour(IpAddress address) {
  LinkStates& links = network_.links();
  if (network_.is_abandoned(address)) return true;
  const auto node = links.has_had_failure() ? network_.node_at(address, id_) : std::nullopt;
  const Grid& grid = network_.grid();
  if (!node || *node == id_ || !grid[*node].host || !grid[id_].host ||
      grid[*grid[*node].host].site != grid[*grid[id_].host].site)
    return false;
  const std::vector<Hop> path = links.path(id_, *node);
  return path.empty() || !std::ranges::all_of(path, [&](Hop hop) { return links.carries(hop.link); });
}

void Neighbours::note_sent(IpAddress address, const IpPacket* datagram) {
  if (!is_dead_neighbour(address)) return;
  EventQueue& events = network_.events();
  const auto [entry, is_new] = searches_.try_emplace(address, events, owner_of(id_));
  Search& search = entry->second;
  if (is_new) {
    Instant begins = events.now();
    if (const auto heard = last_heard_.find(address); heard != last_heard_.end())
      begins = std::max(begins, heard->second + kReachableTime) + kDelayOfFirstProbe;
    search.timeout.set(begins + kSearchTime, [this, address] { give_up(address); });
  }
  // What is sent to a neighbour that was known is simply lost.
  if (datagram && !last_heard_.contains(address) && search.undelivered.size() < kMostWaiting)
    search.undelivered.push_back(*datagram);
}

void Neighbours::give_up(IpAddress address) {
  const auto search = searches_.extract(address);
  if (!is_dead_neighbour(address)) return;
  last_heard_.erase(address);
  failed_(address, search.mapped().undelivered);
}

void Neighbours::forget_all() {
  last_heard_.clear();
  searches_.clear();
}

}  // namespace vgrid
