#include "cli/path_obstacles.h"

#include <fmt/format.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include "grid/directory.h"
#include "grid/link_states.h"
#include "netsim/filter/gateway.h"
#include "netsim/host/segment_packets.h"

namespace vgrid {
namespace {

IpPacket first_packet(Flow flow) {
  if (flow.protocol == IPPROTO_TCP) return packet_of(flow, {{.flags = tcp::kSyn}});
  const bool is_v4 = flow.source.address.is_v4();
  IpPacket packet{{.protocol = flow.protocol == IPPROTO_ICMP ? icmp_protocol(is_v4) : flow.protocol},
                  std::string(8, '\0')};
  packet.payload[0] = static_cast<char>(is_v4 ? ICMP_ECHO : ICMP6_ECHO_REQUEST);
  packet.readdress(flow);
  return packet;
}

class Prober {
 public:
  explicit Prober(const Experiment& experiment) : grid_(experiment.grid), directory_(grid_), links_(grid_) {
    for (const Site& site : grid_.sites) edges_.push_back(site.edge);
    for (Timeline timeline(experiment, experiment.script); timeline.next_time() == Instant{};) {
      const Timeline::Step step = timeline.take();
      links_.apply(step);
      if (step.edge) edges_[index(step.targets->sites.front())].apply(*step.edge);
    }
  }

  const SiteEdge& edge_of(SiteId site) const { return edges_[index(site)]; }

  /// Follows the packet, which a forwarded port may send on to another node.
  std::string fate_of(IpPacket packet, NodeId at) {
    while (const auto to = directory_.at(packet.destination)) {
      const auto hop = links_.next_hop(at, *to, Routes::kFirst);
      if (!hop) return "";
      const Node& node = grid_[at = links_.end_of(*hop)];
      if (node.kind != Node::Kind::site) continue;
      Gateway gateway(grid_, node.site.value(), edge_of(*node.site),
                      [this](IpAddress address) { return directory_.at(address); });
      if (const auto refusal = gateway.pass(packet, {})) {
        return fmt::format("{} by the {} of {}", refusal->is_rejection ? "rejected" : "dropped",
                           refusal->by == Blocked::By::nat ? "NAT" : "firewall", node.name);
      }
    }
    return "forwarded to a host without this version of IP";
  }

 private:
  const Grid& grid_;
  Directory directory_;
  LinkStates links_;
  std::vector<SiteEdge> edges_;
};

}  // namespace

PathObstacles find_obstacles(const Experiment& experiment, const std::vector<NodeId>& nodes,
                             std::uint8_t protocol, std::optional<std::uint16_t> port) {
  constexpr std::uint16_t kSourcePort = 40000;
  const Grid& grid = experiment.grid;
  const Node& from = grid[nodes.front()];
  const Node& to = grid[nodes.back()];
  const bool is_v4 = from.ip != IpVersions::v6 && to.ip != IpVersions::v6;
  if (!is_v4 && (from.ip == IpVersions::v4 || to.ip == IpVersions::v4))
    return {{{fmt::format("impossible, as {} and {} have no version of IP in common", from.name, to.name)}}};
  const auto address_of = [&](const Node& node) { return is_v4 ? node.address : ipv6_of(node.address); };
  Prober prober(experiment);
  PathObstacles obstacles;
  std::vector<SiteId> sites;
  for (const NodeId node : nodes) {
    const auto site = grid[node].kind == Node::Kind::site ? grid[node].site : std::nullopt;
    if (site && (prober.edge_of(*site).firewall || prober.edge_of(*site).nat)) sites.push_back(*site);
  }
  const bool has_ports = protocol == IPPROTO_TCP || protocol == IPPROTO_UDP;
  const PortRange tried =
      port ? PortRange{*port, *port} : PortRange{1, has_ports ? std::uint16_t{UINT16_MAX} : std::uint16_t{1}};
  for (int number = tried.first; number <= tried.last; ++number) {
    const auto each = static_cast<std::uint16_t>(number);
    const Flow flow{protocol, {address_of(from), kSourcePort}, {address_of(to), each}};
    const std::string fate = sites.empty() ? "" : prober.fate_of(first_packet(flow), nodes.front());
    auto known = std::ranges::find(obstacles.findings, fate, &PathObstacles::Finding::fate);
    std::vector<PortRange>& ports =
        (known == obstacles.findings.end() ? obstacles.findings.emplace_back(PathObstacles::Finding{fate})
                                           : *known)
            .ports;
    if (!ports.empty() && ports.back().last + 1 == each) {
      ports.back().last = each;
    } else if (has_ports) {
      ports.push_back({each, each});
    }
  }
  for (const SiteId site : sites) {
    if (!prober.edge_of(site).translates() || grid.is_within(nodes.front(), site)) continue;
    for (const Nat::Forward& rule : prober.edge_of(site).nat.value().forward) {
      if (rule.to == nodes.back() && has_ports && rule.protocol.value_or(protocol) == protocol)
        obstacles.forwards.push_back({site, rule});
    }
  }
  return obstacles;
}

}  // namespace vgrid
