#include "interpose/net/socket_address.h"

#include <netinet/in.h>

#include <cerrno>
#include <cstring>

namespace vgrid {

SocketAddress SocketAddress::read(const GuestMemory& memory, GuestSpan span) {
  sockaddr_storage storage{};
  if (span.size < sizeof(sa_family_t) || span.size > sizeof storage) throw CallError{EINVAL};
  memory.read_bytes(span.start, {reinterpret_cast<char*>(&storage), span.size});
  SocketAddress address{storage.ss_family};
  if (address.family == AF_INET) {
    if (span.size < sizeof(sockaddr_in)) throw CallError{EINVAL};
    const auto& four = reinterpret_cast<const sockaddr_in&>(storage);
    address.endpoint = {{ntohl(four.sin_addr.s_addr)}, ntohs(four.sin_port)};
  } else if (address.family == AF_INET6) {
    if (span.size < offsetof(sockaddr_in6, sin6_scope_id)) throw CallError{EINVAL};
    const auto& six = reinterpret_cast<const sockaddr_in6&>(storage);
    address.endpoint.port = ntohs(six.sin6_port);
    address.is_ipv4 = IN6_IS_ADDR_V4MAPPED(&six.sin6_addr);
    if (address.is_ipv4) {
      address.endpoint.address = {ntohl(six.sin6_addr.s6_addr32[3])};
    } else if (IN6_IS_ADDR_LOOPBACK(&six.sin6_addr)) {
      address.endpoint.address = kLoopback6;
    } else {
      address.is_foreign = !IN6_IS_ADDR_UNSPECIFIED(&six.sin6_addr);
    }
  }
  return address;
}

std::string encode_address(int family, const Endpoint& endpoint) {
  if (family == AF_INET) {
    return std::string(bytes_of(sockaddr_in{AF_INET, htons(endpoint.port), {htonl(endpoint.address.bits)}}));
  }
  sockaddr_in6 six{AF_INET6, htons(endpoint.port)};
  if (endpoint.address == kLoopback6) {
    six.sin6_addr = in6addr_loopback;
  } else if (!endpoint.address.is_any()) {
    six.sin6_addr.s6_addr32[2] = htonl(0xffff);
    six.sin6_addr.s6_addr32[3] = htonl(endpoint.address.bits);
  }
  return std::string(bytes_of(six));
}

std::string endpoint_text(const Endpoint& endpoint) {
  if (endpoint.address.is_any()) return "port " + std::to_string(endpoint.port);
  return endpoint.address == kLoopback6 ? "[::1]:" + std::to_string(endpoint.port) : endpoint.text();
}

}  // namespace vgrid
