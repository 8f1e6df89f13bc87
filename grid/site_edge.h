// The firewall and the NAT at a site's edge, as the experiment file describes them.
#pragma once

#include <array>
#include <vector>

#include "core/address.h"
#include "core/ids.h"
#include "core/units.h"

namespace vgrid {

/// How long Linux remembers an idle TCP connection.
constexpr Duration kDefaultIdleTimeout = 5 * 24h;

struct PortRange {
  std::uint16_t first = 0;
  std::uint16_t last = 0;
  bool has(std::uint16_t port) const { return first <= port && port <= last; }
};

/// One end of a packet.
struct Party {
  IpAddress address;
  /// Unset if no node has the address.
  std::optional<NodeId> node;
};

/// The hosts, sites and subnets that a rule names. With none, it means anyone.
struct Parties {
  /// As they are written.
  std::vector<std::string> names;
  /// In order.
  std::vector<NodeId> nodes;
  std::vector<Subnet> subnets;

  bool has(const Party& party) const;
};

struct Firewall {
  enum class Policy { accept, drop, reject };
  struct Rule {
    Parties from;
    Parties to;
    /// IPPROTO_ICMP stands for ICMPv6 too.
    std::optional<std::uint8_t> protocol;
    /// Of the destination. With any, the rule is only for TCP and UDP.
    std::vector<PortRange> ports;
  };

  /// For the first packet of a connection.
  Policy judge(bool is_inbound, const Party& from, const Party& to, std::uint8_t protocol,
               std::uint16_t port) const;
  bool is_open() const { return inbound == Policy::accept && outbound == Policy::accept; }

  Policy inbound = Policy::drop;
  Policy outbound = Policy::accept;
  std::vector<Rule> allow;
  Duration timeout = kDefaultIdleTimeout;
};

constexpr std::array<std::string_view, 3> kPolicyNames{"accept", "drop", "reject"};

struct Nat {
  struct Forward {
    /// Unset: TCP and UDP.
    std::optional<std::uint8_t> protocol;
    PortRange ports;
    NodeId to;
    /// Where the first of the ports leads. The others follow it.
    std::uint16_t to_port;
  };

  /// The node and port that a port of the site's address leads to.
  std::optional<std::pair<NodeId, std::uint16_t>> forwarded(std::uint8_t protocol, std::uint16_t port) const;

  bool is_on = true;
  std::vector<Forward> forward;
  Duration timeout = kDefaultIdleTimeout;
};

struct SiteEdge {
  /// Takes over what `change` has set.
  void apply(const SiteEdge& change);
  bool translates() const { return nat && nat->is_on; }

  std::optional<Firewall> firewall;
  std::optional<Nat> nat;
};

/// "tcp", "udp", "icmp", or else the number.
std::string protocol_text(std::uint8_t protocol);
/// "22, 50000-51000".
std::string ports_text(const std::vector<PortRange>& ports);

}  // namespace vgrid
