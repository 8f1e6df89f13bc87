// Addresses of the virtual network.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace vgrid {

/// The number that every node has. Its addresses of both IP versions are made from it.
struct Ipv4 {
  std::uint32_t bits = 0;  ///< In host byte order.
  auto operator<=>(const Ipv4&) const = default;

  bool is_any() const { return bits == 0; }
  bool is_on_grid() const { return bits >> 24 == 10; }

  std::string text() const;
  static std::optional<Ipv4> parse(const std::string& text);
};

/// Of either version. One of IPv4 is kept as IPv6 maps it, in ::ffff:0:0/96.
struct IpAddress {
  constexpr IpAddress() = default;
  constexpr IpAddress(std::uint64_t first_half, std::uint64_t second_half)
      : high(first_half), low(second_half) {}
  constexpr IpAddress(Ipv4 address) : low(0xffff'0000'0000 | address.bits) {}
  auto operator<=>(const IpAddress&) const = default;

  bool is_v4() const { return high == 0 && low >> 32 == 0xffff; }
  /// Its last four bytes.
  Ipv4 v4() const { return {static_cast<std::uint32_t>(low)}; }
  /// AF_INET or AF_INET6.
  int family() const;
  int bit_count() const { return is_v4() ? 32 : 128; }

  bool is_any() const { return is_v4() ? v4().is_any() : high == 0 && low == 0; }
  bool is_loopback() const { return is_v4() ? v4().bits >> 24 == 127 : high == 0 && low == 1; }
  bool is_multicast() const { return is_v4() ? v4().bits >> 28 == 0xe : high >> 56 == 0xff; }
  /// Whether a socket address must name an interface for it: IPv6's link-local addresses and groups.
  bool needs_scope() const {
    return high >> 54 == 0x3fa || (is_multicast() && !is_v4() && (high >> 48 & 0xf) <= 2);
  }

  /// As on the wire: 4 bytes or 16.
  std::string bytes() const;
  /// Always 16.
  std::string mapped_bytes() const;
  static IpAddress of_bytes(std::string_view bytes);
  std::string text() const;
  static std::optional<IpAddress> parse(const std::string& text);

  /// In host byte order.
  std::uint64_t high = 0;
  std::uint64_t low = 0;
};

struct AddressHash {
  std::size_t operator()(IpAddress address) const { return address.high ^ address.low; }
};

struct Subnet {
  /// Any address in it.
  IpAddress address;
  /// Counts within the address's own version.
  int prefix = 0;
  bool operator==(const Subnet&) const = default;

  IpAddress first() const;
  IpAddress last() const;
  bool has(IpAddress other) const;
  std::string text() const { return address.text() + "/" + std::to_string(prefix); }
  /// An address alone is a subnet of one.
  static std::optional<Subnet> parse(std::string_view text);
};

constexpr Subnet kGridAddresses{Ipv4{0x0a000000}, 8};
constexpr Subnet kGridAddresses6{{0xfd00ULL << 48, 0}, 64};
constexpr Subnet kLinkLocalAddresses{{0xfe80ULL << 48, 0}, 64};
constexpr IpAddress kAny4 = Ipv4{};
constexpr IpAddress kLoopback = Ipv4{0x7f000001};
constexpr IpAddress kLoopback6{0, 1};
constexpr IpAddress kBroadcast = Ipv4{0xffffffff};
/// Where every host finds the grid's name server.
constexpr Ipv4 kNameServer{0x7f000035};

/// A node's IPv6 addresses end in the four bytes of its IPv4 address.
constexpr IpAddress ipv6_of(Ipv4 node, const Subnet& subnet = kGridAddresses6) {
  return {subnet.address.high, node.bits};
}

/// The versions of IP that a node speaks.
enum class IpVersions : std::uint8_t { v4, v6, dual };

inline bool speaks(IpVersions versions, IpAddress address) {
  return versions != (address.is_v4() ? IpVersions::v6 : IpVersions::v4);
}

struct Endpoint {
  IpAddress address;
  std::uint16_t port = 0;
  auto operator<=>(const Endpoint&) const = default;

  std::string text() const;
};

/// One connection, as one of its two hosts sees it.
struct FourTuple {
  Endpoint local;
  Endpoint remote;
  auto operator<=>(const FourTuple&) const = default;
};

/// What routers and firewalls tell packets apart by. Both ports of an ICMP echo are its identifier.
struct Flow {
  std::uint8_t protocol = 0;
  Endpoint source;
  Endpoint destination;
  auto operator<=>(const Flow&) const = default;

  Flow reversed() const { return {protocol, destination, source}; }
  /// The same on every machine.
  std::uint64_t hash() const;
};

}  // namespace vgrid
