// Socket addresses as guests write them.
//
// The grid speaks IPv4. An IPv6 socket reaches it by mapped addresses, and has one address of its own, ::1,
// which travels as an IPv4 loopback address that nothing else uses.
#pragma once

#include "core/address.h"
#include "interpose/trace/guest_memory.h"

namespace vgrid {

constexpr Ipv4 kLoopback6{0x7f000000};

struct SocketAddress {
  int family = 0;
  Endpoint endpoint;
  /// Written as an IPv4 address, plain or mapped.
  bool is_ipv4 = true;
  /// An IPv6 address that no host has.
  bool is_foreign = false;

  static SocketAddress read(const GuestMemory& memory, GuestSpan span);
};

/// A `sockaddr_in` or `sockaddr_in6`.
std::string encode_address(int family, const Endpoint& endpoint);

std::string endpoint_text(const Endpoint& endpoint);

}  // namespace vgrid
