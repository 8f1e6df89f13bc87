#include "grid/read/edge_rules.h"

#include <fmt/format.h>
#include <netinet/in.h>

#include <algorithm>
#include <cmath>

#include "core/quantity.h"
#include "core/text.h"
#include "grid/ranges.h"

namespace vgrid {
namespace {

std::optional<int> whole_number(std::string_view text, int most) {
  const auto number = to_number(trimmed(text));
  if (!number || *number < 1 || *number > most || *number != std::floor(*number)) return std::nullopt;
  return static_cast<int>(*number);
}

// iptables writes a range with a colon.
PortRange parse_port_range(std::string_view text) {
  const std::size_t dash = text.find_first_of("-:");
  const auto first = whole_number(text.substr(0, dash), UINT16_MAX);
  const auto last = dash == text.npos ? first : whole_number(text.substr(dash + 1), UINT16_MAX);
  if (!first || !last || *last < *first)
    throw InputError(
        fmt::format("\"{}\" is not a port from 1 to 65535, or a range such as 50000-51000", trimmed(text)));
  return {static_cast<std::uint16_t>(*first), static_cast<std::uint16_t>(*last)};
}

std::vector<PortRange> read_ports(const yaml::Value& value) {
  std::vector<PortRange> ports;
  for (const yaml::Value& item : value.items()) {
    for (const std::string_view part : split(item.text(), ','))
      ports.push_back(item.blame([&] { return parse_port_range(part); }));
  }
  if (ports.empty()) value.fail("names no port");
  return ports;
}

bool is_switched_on(const yaml::Value& value) {
  return value.choice({"false", "true", "no", "yes", "off", "on"}) % 2 == 1;
}

Duration parse_idle_timeout(std::string_view text) {
  const Duration timeout = parse_duration(text);
  if (timeout <= 0s) throw InputError("must be more than 0 s");
  return timeout;
}

class EdgeReader {
 public:
  EdgeReader(SiteId site, const Grid& grid, const Directory& directory)
      : site_(site), grid_(grid), directory_(directory) {}

  Firewall read_firewall(const yaml::Value& value) const {
    check_no_way_round(value);
    Firewall firewall;
    if (!value.is(yaml::Tree::Kind::map)) {
      if (!is_switched_on(value)) firewall.inbound = Firewall::Policy::accept;
      return firewall;
    }
    const yaml::Fields fields(value, {"inbound", "outbound", "allow", "timeout"});
    for (const auto& [key, policy] :
         {std::pair("inbound", &firewall.inbound), {"outbound", &firewall.outbound}}) {
      if (const auto word = fields.find(key))
        *policy = static_cast<Firewall::Policy>(word->choice({kPolicyNames.begin(), kPolicyNames.end()}));
    }
    fields.read("timeout", firewall.timeout, parse_idle_timeout);
    for (const yaml::Value& rule : fields.items("allow")) firewall.allow.push_back(read_rule(rule));
    return firewall;
  }

  Nat read_nat(const yaml::Value& value) const {
    Nat nat{.is_on = value.is(yaml::Tree::Kind::map) || is_switched_on(value)};
    check_no_way_round(value);
    if (!value.is(yaml::Tree::Kind::map)) return nat;
    const yaml::Fields fields(value, {"forward", "timeout"});
    fields.read("timeout", nat.timeout, parse_idle_timeout);
    for (const yaml::Value& item : fields.items("forward")) {
      const Nat::Forward forward = read_forward(item);
      for (const Nat::Forward& other : nat.forward) {
        const bool may_meet = !forward.protocol || !other.protocol || forward.protocol == other.protocol;
        if (may_meet && forward.ports.first <= other.ports.last && other.ports.first <= forward.ports.last)
          item.fail(
              fmt::format("port {} is forwarded twice", std::max(forward.ports.first, other.ports.first)));
      }
      nat.forward.push_back(forward);
    }
    return nat;
  }

 private:
  void check_no_way_round(const yaml::Value& value) const {
    for (const Link& link : grid_.links) {
      if (link.kind != Link::Kind::declared) continue;
      for (const NodeId end : {link.a, link.b}) {
        if (end != grid_[site_].node && grid_.is_within(end, site_) &&
            !grid_.is_within(link.across_from(end), site_)) {
          value.fail(fmt::format("link {} would lead round it; let that link end at {}, and not at {}",
                                 link.name, grid_.name_of(site_), grid_[end].name));
        }
      }
    }
  }

  // A site stands for its switches too, as its hosts have the switch's address behind NAT.
  void add_site(SiteId site, std::vector<NodeId>& nodes) const {
    nodes.push_back(grid_[site].node);
    for (const HostId host : grid_[site].hosts) nodes.push_back(grid_[host].node);
    for (const SiteId child : grid_[site].children) add_site(child, nodes);
  }

  void add_party(const std::string& text, Parties& parties) const {
    if (const auto subnet = Subnet::parse(trimmed(text))) return parties.subnets.push_back(*subnet);
    if (lower_case(text) == "all") {
      parties.subnets.insert(parties.subnets.end(), {{kAny4, 0}, {{}, 0}});
      return;
    }
    for (const std::string& name : expand_range(text)) {
      const NodeId node = directory_.node(name);
      if (grid_[node].kind == Node::Kind::site) {
        add_site(grid_[node].site.value(), parties.nodes);
      } else {
        parties.nodes.push_back(node);
      }
    }
  }

  Parties read_parties(const yaml::Fields& fields, std::string_view key) const {
    Parties parties;
    for (const yaml::Value& item : fields.items(key)) {
      item.blame([&] { add_party(parties.names.emplace_back(item.text()), parties); });
    }
    if (fields.find(key) && parties.names.empty())
      fields.require(key).fail("names no host; leave it out to mean any");
    std::ranges::sort(parties.nodes);
    return parties;
  }

  Firewall::Rule read_rule(const yaml::Value& value) const {
    const yaml::Fields fields(value, {"from", "to", "port", "protocol"});
    Firewall::Rule rule{read_parties(fields, "from"), read_parties(fields, "to"), read_protocol(fields)};
    if (const auto ports = fields.find("port")) rule.ports = read_ports(*ports);
    if (rule.from.names.empty() && rule.to.names.empty() && !rule.protocol && rule.ports.empty())
      value.fail("needs `from`, `to`, `port` or `protocol`");
    return rule;
  }

  static std::optional<std::uint8_t> read_protocol(const yaml::Fields& fields) {
    std::optional<std::uint8_t> protocol;
    fields.read("protocol", protocol, parse_protocol);
    if (protocol && protocol != IPPROTO_TCP && protocol != IPPROTO_UDP && fields.find("port"))
      fields.require("port").fail("only tcp and udp have ports");
    return protocol;
  }

  Nat::Forward read_forward(const yaml::Value& value) const {
    const yaml::Fields fields(value, {"port", "to", "to_port", "protocol"});
    const PortRange ports = fields.require("port").parsed(parse_port_range);
    const NodeId to =
        fields.require("to").parsed([&](std::string_view name) { return directory_.node(name); });
    if (!grid_.is_within(to, site_) || to == grid_[site_].node)
      fields.require("to").fail(fmt::format("{} is not a host of {}", grid_[to].name, grid_.name_of(site_)));
    const auto to_port = fields.find("to_port");
    return {read_protocol(fields), ports, to,
            to_port ? static_cast<std::uint16_t>(to_port->integer(1, UINT16_MAX - ports.last + ports.first))
                    : ports.first};
  }

  SiteId site_;
  const Grid& grid_;
  const Directory& directory_;
};

}  // namespace

std::uint8_t parse_protocol(std::string_view text) {
  for (const std::uint8_t known : {IPPROTO_TCP, IPPROTO_UDP, IPPROTO_ICMP}) {
    if (lower_case(trimmed(text)) == protocol_text(known)) return known;
  }
  const auto number = whole_number(text, UINT8_MAX);
  if (!number) throw InputError(fmt::format("\"{}\" is not tcp, udp, icmp or a protocol's number", text));
  return *number == IPPROTO_ICMPV6 ? IPPROTO_ICMP : *number;
}

SiteEdge read_site_edge(const yaml::Fields& fields, SiteId site, const Grid& grid,
                        const Directory& directory) {
  const EdgeReader reader(site, grid, directory);
  SiteEdge edge;
  if (const auto firewall = fields.find("firewall")) edge.firewall = reader.read_firewall(*firewall);
  if (const auto nat = fields.find("nat")) edge.nat = reader.read_nat(*nat);
  return edge;
}

}  // namespace vgrid
