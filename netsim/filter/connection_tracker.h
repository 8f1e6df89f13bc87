// Remembers connections by their first packet, as Linux's conntrack does, and forgets them when they are
// idle. UDP and other protocols have connections too, in the sense that an answer belongs to what it answers.
#pragma once

#include <map>
#include <memory>

#include "core/packet_filter.h"

namespace vgrid {

class ConnectionTracker {
 public:
  struct Entry {
    Flow original;
    /// How answers arrive. With NAT, that is not just the reverse.
    Flow reply;
    Instant began;
    Instant last_seen;
    bool is_answered = false;
    bool has_fin = false;
    bool has_reset = false;
  };

  struct Match {
    TrackedState state = TrackedState::invalid;
    /// Null if the packet belongs to no known connection.
    Entry* entry = nullptr;
    bool is_reply = false;

    /// The packet's addresses and ports after NAT. For an ICMP error, those that an answer to its cause would
    /// have.
    Flow translated() const { return (is_reply ? entry->original : entry->reply).reversed(); }
  };

  /// With `adopts_midstream`, any TCP segment can begin a connection, and not only a SYN.
  explicit ConnectionTracker(bool adopts_midstream) : adopts_midstream_(adopts_midstream) {}

  static bool is_reset(const IpPacket& packet);
  Match classify(const IpPacket& packet, Instant now);
  /// For a packet that is let through, and has no entry.
  Match add(const Flow& original, const Flow& reply, Instant now);
  /// For every packet that is let through.
  static void note(const Match& match, const IpPacket& packet, Instant now);
  bool is_in_use(const Flow& flow, Instant now) { return find(flow, now) != nullptr; }

  /// That of an open TCP connection. No other lasts longer.
  Duration idle_timeout = 5 * 24h;

 private:
  Entry* find(const Flow& flow, Instant now);
  bool has_expired(const Entry& entry, Instant now) const;
  void erase(Entry entry);

  bool adopts_midstream_;
  /// Each under both of its flows.
  std::map<Flow, std::shared_ptr<Entry>> entries_;
  std::size_t next_sweep_ = 1024;
};

}  // namespace vgrid
