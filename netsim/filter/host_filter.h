// Holds a host's own packets against its filter rules, and tracks their connections for those rules.
#pragma once

#include "netsim/filter/connection_tracker.h"

namespace vgrid {

class HostFilter {
 public:
  explicit HostFilter(PacketFilter& rules) : rules_(rules) {}

  PacketFilter::Verdict judge(const PacketRun& packets, PacketFilter::Direction direction,
                              Interface interface, Instant now) {
    if (!rules_.needs_state()) return rules_.judge(packets, direction, interface, TrackedState::invalid);
    const IpPacket& packet = packets.first;
    ConnectionTracker::Match match = is_answer_to_rejected(packet, now)
                                         ? ConnectionTracker::Match{TrackedState::related}
                                         : tracker_.classify(packet, now);
    const PacketFilter::Verdict verdict = rules_.judge(packets, direction, interface, match.state);
    using Action = PacketFilter::Verdict::Action;
    const Flow flow = packet.flow();
    if (verdict.action == Action::accept && match.state == TrackedState::fresh && !match.entry)
      match = tracker_.add(flow, flow.reversed(), now);
    if ((verdict.action == Action::reject || verdict.action == Action::reset) &&
        match.state != TrackedState::invalid)
      rejected_.add(flow, flow.reversed(), now);
    ConnectionTracker::note(match, packet, now);
    return verdict;
  }

 private:
  bool is_answer_to_rejected(const IpPacket& packet, Instant now) {
    const bool is_error = ConnectionTracker::is_reset(packet) || parse_icmp_error(packet);
    return is_error && rejected_.classify(packet, now).is_reply;
  }

  PacketFilter& rules_;
  ConnectionTracker tracker_{true};
  /// The error or reset for a rejected packet counts as related, even if that packet began no connection.
  ConnectionTracker rejected_{true};
};

}  // namespace vgrid
