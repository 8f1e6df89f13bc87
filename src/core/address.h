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
struct Ends {
  Endpoint local;
  Endpoint remote;
  auto operator<=>(const Ends&) const = default;
};

}  // namespace vgrid
