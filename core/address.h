// Addresses of the virtual network, which speaks IPv4.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>

namespace vgrid {

struct Ipv4 {
  std::uint32_t bits = 0;  ///< In host byte order.
  auto operator<=>(const Ipv4&) const = default;

  bool is_any() const { return bits == 0; }
  bool is_loopback() const { return bits >> 24 == 127; }
  bool is_on_grid() const { return bits >> 24 == 10; }

  std::string text() const;
  static std::optional<Ipv4> parse(const std::string& text);
};

struct Subnet {
  Ipv4 first;
  int prefix = 0;
  bool operator==(const Subnet&) const = default;

  bool has(Ipv4 address) const { return std::uint64_t{address.bits ^ first.bits} >> (32 - prefix) == 0; }
  std::string text() const { return first.text() + "/" + std::to_string(prefix); }
};

constexpr Subnet kGridAddresses{{0x0a000000}, 8};
constexpr Ipv4 kLoopback{0x7f000001};
/// Where every host finds the grid's name server.
constexpr Ipv4 kNameServer{0x7f000035};

struct Endpoint {
  Ipv4 address;
  std::uint16_t port = 0;
  auto operator<=>(const Endpoint&) const = default;

  std::string text() const { return address.text() + ":" + std::to_string(port); }
};

/// One connection, as one of its two hosts sees it.
struct FourTuple {
  Endpoint local;
  Endpoint remote;
  auto operator<=>(const FourTuple&) const = default;
};

}  // namespace vgrid
