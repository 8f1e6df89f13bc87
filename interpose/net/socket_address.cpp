#include "interpose/net/socket_address.h"

#include <netinet/in.h>

#include <cerrno>

#include "core/host_network.h"

namespace vgrid {

SocketAddress SocketAddress::read(const GuestMemory& memory, GuestSpan span) {
  if (span.size > sizeof(sockaddr_storage)) throw CallError{EINVAL};
  std::string bytes(span.size, '\0');
  if (span.size >= sizeof(sa_family_t)) memory.read_bytes(span.start, bytes);
  return of_bytes(bytes);
}

SocketAddress SocketAddress::of_bytes(std::string_view bytes) {
  if (bytes.size() < sizeof(sa_family_t)) throw CallError{EINVAL};
  SocketAddress address{header_at<sa_family_t>(bytes, 0)};
  if (address.family == AF_INET) {
    if (bytes.size() < sizeof(sockaddr_in)) throw CallError{EINVAL};
    const auto four = header_at<sockaddr_in>(bytes, 0);
    address.endpoint = {IpAddress::of_bytes(bytes_of(four.sin_addr)), ntohs(four.sin_port)};
  } else if (address.family == AF_INET6) {
    if (bytes.size() < offsetof(sockaddr_in6, sin6_scope_id)) throw CallError{EINVAL};
    const auto six = padded_header<sockaddr_in6>(bytes);
    address.endpoint = {IpAddress::of_bytes(bytes_of(six.sin6_addr)), ntohs(six.sin6_port)};
    if (address.endpoint.address.needs_scope()) address.scope = six.sin6_scope_id;
  }
  return address;
}

std::string encode_address(int family, const Endpoint& endpoint) {
  const IpAddress& address = endpoint.address;
  if (family == AF_INET)
    return std::string(bytes_of(sockaddr_in{AF_INET, htons(endpoint.port), {htonl(address.v4().bits)}}));
  return std::string(
      bytes_of(sockaddr_in6{AF_INET6, htons(endpoint.port), 0, header_at<in6_addr>(address.mapped_bytes(), 0),
                            address.needs_scope() ? static_cast<std::uint32_t>(Interface::eth0) : 0}));
}

std::string endpoint_text(const Endpoint& endpoint) {
  return endpoint.address.is_any() ? "port " + std::to_string(endpoint.port) : endpoint.text();
}

}  // namespace vgrid
