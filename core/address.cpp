#include "core/address.h"

#include <arpa/inet.h>

#include <array>

namespace vgrid {

std::string Ipv4::text() const {
  const in_addr address{htonl(bits)};
  std::array<char, INET_ADDRSTRLEN> buffer{};
  return inet_ntop(AF_INET, &address, buffer.data(), buffer.size());
}

std::optional<Ipv4> Ipv4::parse(const std::string& text) {
  in_addr address{};
  if (inet_pton(AF_INET, text.c_str(), &address) != 1) return std::nullopt;
  return Ipv4{ntohl(address.s_addr)};
}

}  // namespace vgrid
