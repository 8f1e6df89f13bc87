#include "netsim/filter/connection_tracker.h"

#include <netinet/in.h>

#include "netsim/tcp/segment.h"

namespace vgrid {
namespace {

std::uint8_t tcp_flags_of(const IpPacket& packet) {
  constexpr std::size_t kPlace = 13;
  return packet.protocol == IPPROTO_TCP && packet.payload.size() > kPlace ? packet.payload[kPlace] : 0;
}

}  // namespace

bool ConnectionTracker::is_reset(const IpPacket& packet) { return (tcp_flags_of(packet) & tcp::kRst) != 0; }

// These are Linux's defaults.
bool ConnectionTracker::has_expired(const Entry& entry, Instant now) const {
  Duration timeout = 600s;
  const std::uint8_t protocol = entry.original.protocol;
  if (protocol == IPPROTO_ICMP || protocol == IPPROTO_ICMPV6) timeout = 30s;
  if (protocol == IPPROTO_UDP) timeout = entry.is_answered && entry.last_seen - entry.began > 2s ? 120s : 30s;
  if (protocol == IPPROTO_TCP)
    timeout = entry.has_reset ? 10s : entry.has_fin || !entry.is_answered ? 120s : idle_timeout;
  return now - entry.last_seen >= std::min(timeout, idle_timeout);
}

void ConnectionTracker::erase(Entry entry) {
  entries_.erase(entry.original);
  entries_.erase(entry.reply);
}

ConnectionTracker::Entry* ConnectionTracker::find(const Flow& flow, Instant now) {
  const auto found = entries_.find(flow);
  if (found == entries_.end()) return nullptr;
  if (!has_expired(*found->second, now)) return found->second.get();
  erase(*found->second);
  return nullptr;
}

ConnectionTracker::Match ConnectionTracker::classify(const IpPacket& packet, Instant now) {
  if (const auto error = parse_icmp_error(packet)) {
    const Flow answer = error->cause.flow().reversed();
    Entry* entry = find(answer, now);
    return entry ? Match{TrackedState::related, entry, answer != entry->original} : Match{};
  }
  const Flow flow = packet.flow();
  const std::uint8_t flags = tcp_flags_of(packet) & (tcp::kSyn | tcp::kAck | tcp::kFin | tcp::kRst);
  Entry* entry = find(flow, now);
  if (entry && flags == tcp::kSyn && (entry->has_fin || entry->has_reset))
    erase(*std::exchange(entry, nullptr));
  if (entry) {
    const bool is_reply =
        packet.is_icmp() ? flow == entry->reply && is_echo_reply(packet) : flow != entry->original;
    // An echo request the other way, with the same identifier, answers nothing.
    if (!is_reply && flow != entry->original) return {TrackedState::fresh};
    return {is_reply || entry->is_answered ? TrackedState::established : TrackedState::fresh, entry,
            is_reply};
  }
  const bool can_begin = packet.protocol == IPPROTO_TCP
                             ? flags == tcp::kSyn || (flags == tcp::kAck && adopts_midstream_)
                             : !packet.is_icmp() || is_echo_request(packet);
  return {can_begin ? TrackedState::fresh : TrackedState::invalid};
}

ConnectionTracker::Match ConnectionTracker::add(const Flow& original, const Flow& reply, Instant now) {
  if (entries_.size() >= next_sweep_) {
    std::erase_if(entries_, [&](const auto& each) { return has_expired(*each.second, now); });
    next_sweep_ = 2 * entries_.size() + 1024;
  }
  for (const Flow& flow : {original, reply}) {
    if (const Entry* old = find(flow, now)) erase(*old);
  }
  const auto entry = entries_[original] = entries_[reply] =
      std::make_shared<Entry>(Entry{original, reply, now, now});
  return {TrackedState::fresh, entry.get()};
}

void ConnectionTracker::note(const Match& match, const IpPacket& packet, Instant now) {
  if (!match.entry || match.state == TrackedState::related) return;
  Entry& entry = *match.entry;
  entry.last_seen = now;
  entry.is_answered = entry.is_answered || match.is_reply;
  entry.has_fin = entry.has_fin || (tcp_flags_of(packet) & tcp::kFin);
  entry.has_reset = entry.has_reset || (tcp_flags_of(packet) & tcp::kRst);
}

}  // namespace vgrid
