// The addresses, routes and queueing disciplines of a host's two interfaces, lo and eth0. The host starts
// with those that the experiment gives it, and its root may change them until the next boot.
#pragma once

#include <array>
#include <vector>

#include "core/address.h"
#include "core/units.h"

namespace vgrid {

/// With the indexes that guests see.
enum class Interface : int { lo = 1, eth0 = 2 };
inline constexpr std::array kInterfaces{Interface::lo, Interface::eth0};

constexpr std::string_view name_of(Interface interface) { return interface == Interface::lo ? "lo" : "eth0"; }
std::optional<Interface> interface_named(std::string_view name);
std::optional<Interface> interface_numbered(std::int64_t number);

/// Something of which each interface has one.
template <class Value>
struct PerInterface {
  Value& operator[](Interface interface) { return interface == Interface::lo ? lo : eth0; }
  const Value& operator[](Interface interface) const { return interface == Interface::lo ? lo : eth0; }
  Value lo{};
  Value eth0{};
};

struct InterfaceAddress {
  Interface interface;
  Subnet subnet;
  /// Such as "eth0:1". Empty for the interface's own name.
  std::string label;
  bool operator==(const InterfaceAddress&) const = default;
};

struct Route {
  /// With Linux's numbers.
  enum class Type { unicast = 1, blackhole = 6, unreachable = 7, prohibit = 8 };
  Subnet to;
  Type type = Type::unicast;
  std::uint32_t metric = 0;
  /// For a route that comes with an address, that address.
  std::optional<IpAddress> source;
  bool operator==(const Route&) const = default;
};

/// What `tc` has put at the root of an interface: netem or a token bucket filter.
struct Shaping {
  struct Bucket {
    BitRate rate;
    Bytes burst;
    Bytes limit;
  };
  struct Netem {
    Duration delay{};
    Duration jitter{};
    /// Delays in units of 1/8192 of the jitter, to draw from. With none, they are spread evenly.
    std::vector<std::int16_t> distribution;
    double loss = 0;
    double duplication = 0;
    /// The share of the packets that are not delayed.
    double reordering = 0;
    std::optional<BitRate> rate;
    std::size_t most_packets = 0;
  };
  std::optional<Bucket> bucket;
  std::optional<Netem> netem;
};

struct HostNetwork {
  static HostNetwork at_boot(Ipv4 node, IpVersions versions);

  bool is_own(IpAddress address) const;
  bool is_broadcast(IpAddress address) const;
  /// Whether what is sent to it goes to many hosts.
  bool is_group(IpAddress address) const { return address.is_multicast() || is_broadcast(address); }
  /// The one with the longest prefix. Null if there is none.
  const Route* route_to(IpAddress destination) const;
  /// The errno with which sending to this address fails at once, or 0.
  int send_error(IpAddress destination) const;
  /// Nothing if the host has no address that would do.
  std::optional<IpAddress> source_towards(IpAddress destination) const;

  /// These three see to the routes that come with addresses.
  void add(const InterfaceAddress& address);
  void remove(const InterfaceAddress& address);
  void set_up(bool is_now_up);

  /// Of eth0.
  bool is_up = true;
  std::vector<InterfaceAddress> addresses;
  /// Those of Linux's main table. All unicast routes lead straight out of eth0.
  std::vector<Route> routes;
  PerInterface<Shaping> shaping;

 private:
  void add_route_of(const InterfaceAddress& address);
};

}  // namespace vgrid
