#include "netsim/filter/gateway.h"

#include <netinet/in.h>

namespace vgrid {

IpAddress Gateway::address_of(NodeId node, IpAddress like) const {
  return like.is_v4() ? grid_[node].address : ipv6_of(grid_[node].address);
}

std::optional<Gateway::Refusal> Gateway::pass(IpPacket& packet, Instant now) {
  const bool is_inbound = is_inside(party_at(packet.destination));
  if (is_inbound == is_inside(party_at(packet.source))) return std::nullopt;
  tracker_.idle_timeout = std::min(rules_.firewall ? rules_.firewall->timeout : Duration::max(),
                                   rules_.translates() ? rules_.nat->timeout : Duration::max());
  ConnectionTracker::Match match = tracker_.classify(packet, now);
  if (match.state == TrackedState::invalid) {
    const bool is_open = !rules_.translates() && (!rules_.firewall || rules_.firewall->is_open());
    return is_open ? std::nullopt : std::optional(Refusal{Blocked::By::no_state});
  }
  if (!match.entry) {
    Flow onward = packet.flow();
    if (const auto refusal = admit(onward, is_inbound, now)) return refusal;
    match = tracker_.add(packet.flow(), onward.reversed(), now);
  }
  ConnectionTracker::note(match, packet, now);
  if (match.state == TrackedState::related) {
    translate_error(packet, match.translated(), is_inbound);
  } else {
    packet.readdress(match.translated());
  }
  return std::nullopt;
}

std::optional<Gateway::Refusal> Gateway::admit(Flow& flow, bool is_inbound, Instant now) {
  if (is_inbound && rules_.translates()) {
    const bool is_to_site =
        flow.destination.address == address_of(grid_[site_].node, flow.destination.address);
    const auto forward = rules_.nat->forwarded(flow.protocol, flow.destination.port);
    if (!is_to_site || (!forward && flow.protocol != icmp_protocol(flow.source.address.is_v4())))
      return Refusal{Blocked::By::nat};
    if (forward) flow.destination = {address_of(forward->first, flow.source.address), forward->second};
  }
  if (rules_.firewall) {
    const auto policy =
        rules_.firewall->judge(is_inbound, party_at(flow.source.address), party_at(flow.destination.address),
                               flow.protocol, flow.destination.port);
    if (policy != Firewall::Policy::accept)
      return Refusal{Blocked::By::firewall, policy == Firewall::Policy::reject};
  }
  if (!is_inbound && rules_.translates() && !masquerade(flow, now)) return Refusal{Blocked::By::nat};
  return std::nullopt;
}

// Linux keeps the port if it can, and otherwise a privileged port stays privileged.
bool Gateway::masquerade(Flow& flow, Instant now) {
  flow.source.address = address_of(grid_[site_].node, flow.source.address);
  const bool is_echo = flow.protocol == icmp_protocol(flow.source.address.is_v4());
  if (!is_echo && flow.protocol != IPPROTO_TCP && flow.protocol != IPPROTO_UDP)
    return !tracker_.is_in_use(flow.reversed(), now);
  const PortRange range = !is_echo && flow.source.port < IPPORT_RESERVED
                              ? PortRange{1, IPPORT_RESERVED - 1}
                              : PortRange{IPPORT_RESERVED, UINT16_MAX};
  for (int tries = range.last - range.first + 1; tracker_.is_in_use(flow.reversed(), now); --tries) {
    if (tries == 0) return false;
    flow.source.port = range.has(flow.source.port + 1) ? flow.source.port + 1 : range.first;
    if (is_echo) flow.destination.port = flow.source.port;
  }
  return true;
}

void Gateway::translate_error(IpPacket& packet, const Flow& answer, bool is_inbound) const {
  constexpr std::size_t kIcmpHeader = 8;
  IpPacket cause = parse_icmp_error(packet).value().cause;
  if (cause.flow() == answer.reversed()) return;
  cause.readdress(answer.reversed());
  packet.payload = packet.payload.substr(0, kIcmpHeader) + with_ip_header(cause);
  packet.destination = answer.destination.address;
  if (!is_inbound) packet.source = address_of(grid_[site_].node, packet.source);
}

}  // namespace vgrid
