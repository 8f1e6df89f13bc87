// Socket addresses as guests write them.
#pragma once

#include "core/address.h"
#include "interpose/trace/guest_memory.h"

namespace vgrid {

struct SocketAddress {
  /// An IPv6 socket address may hold a mapped IPv4 address.
  int family = 0;
  Endpoint endpoint;
  /// The index of the interface that a link-local address is on, or 0.
  std::uint32_t scope = 0;

  static SocketAddress read(const GuestMemory& memory, GuestSpan span);
  static SocketAddress of_bytes(std::string_view bytes);
};

/// A `sockaddr_in` or `sockaddr_in6`.
std::string encode_address(int family, const Endpoint& endpoint);

std::string endpoint_text(const Endpoint& endpoint);

}  // namespace vgrid
