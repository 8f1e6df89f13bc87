#include "grid/site_edge.h"

#include <fmt/format.h>
#include <netinet/in.h>

#include <algorithm>

namespace vgrid {
namespace {

bool is_protocol_with_ports(std::uint8_t protocol) {
  return protocol == IPPROTO_TCP || protocol == IPPROTO_UDP;
}

}  // namespace

bool Parties::has(const Party& party) const {
  return names.empty() || (party.node && std::ranges::binary_search(nodes, *party.node)) ||
         std::ranges::any_of(subnets, [&](const Subnet& subnet) { return subnet.has(party.address); });
}

Firewall::Policy Firewall::judge(bool is_inbound, const Party& from, const Party& to, std::uint8_t protocol,
                                 std::uint16_t port) const {
  if (protocol == IPPROTO_ICMPV6) protocol = IPPROTO_ICMP;
  const auto matches = [&](const Rule& rule) {
    const bool has_port = is_protocol_with_ports(protocol) &&
                          std::ranges::any_of(rule.ports, [&](PortRange range) { return range.has(port); });
    return (rule.ports.empty() || has_port) && rule.protocol.value_or(protocol) == protocol &&
           rule.from.has(from) && rule.to.has(to);
  };
  return std::ranges::any_of(allow, matches) ? Policy::accept : is_inbound ? inbound : outbound;
}

std::optional<std::pair<NodeId, std::uint16_t>> Nat::forwarded(std::uint8_t protocol,
                                                               std::uint16_t port) const {
  for (const Forward& rule : forward) {
    if (is_protocol_with_ports(protocol) && rule.protocol.value_or(protocol) == protocol &&
        rule.ports.has(port))
      return {{rule.to, rule.to_port + port - rule.ports.first}};
  }
  return std::nullopt;
}

void SiteEdge::apply(const SiteEdge& change) {
  if (change.firewall) firewall = change.firewall;
  if (change.nat) nat = change.nat;
}

std::string protocol_text(std::uint8_t protocol) {
  if (is_protocol_with_ports(protocol)) return protocol == IPPROTO_TCP ? "tcp" : "udp";
  return protocol == IPPROTO_ICMP || protocol == IPPROTO_ICMPV6 ? "icmp" : std::to_string(protocol);
}

std::string ports_text(const std::vector<PortRange>& ports) {
  std::string text;
  for (const auto [first, last] : ports) {
    if (!text.empty()) text += ", ";
    text += first == last ? std::to_string(first) : fmt::format("{}-{}", first, last);
  }
  return text;
}

}  // namespace vgrid
