#include "core/address.h"

#include <arpa/inet.h>
#include <endian.h>

#include <array>
#include <charconv>

#include "core/bytes.h"
#include "core/random.h"

namespace vgrid {
namespace {

/// The bits after a subnet's prefix.
IpAddress host_bits(const Subnet& subnet) {
  const int count = subnet.address.bit_count() - subnet.prefix;
  const auto ones = [](int bits) { return bits <= 0 ? 0 : bits >= 64 ? ~0ULL : (1ULL << bits) - 1; };
  return {ones(count - 64), ones(count)};
}

}  // namespace

std::string Ipv4::text() const { return IpAddress(*this).text(); }

std::optional<Ipv4> Ipv4::parse(const std::string& text) {
  in_addr address{};
  if (inet_pton(AF_INET, text.c_str(), &address) != 1) return std::nullopt;
  return Ipv4{ntohl(address.s_addr)};
}

int IpAddress::family() const { return is_v4() ? AF_INET : AF_INET6; }

std::string IpAddress::mapped_bytes() const {
  return std::string(bytes_of(std::array{htobe64(high), htobe64(low)}));
}

std::string IpAddress::bytes() const { return mapped_bytes().substr(is_v4() ? 12 : 0); }

IpAddress IpAddress::of_bytes(std::string_view bytes) {
  if (bytes.size() == sizeof(in_addr)) return Ipv4{ntohl(header_at<std::uint32_t>(bytes, 0))};
  return {be64toh(header_at<std::uint64_t>(bytes, 0)), be64toh(header_at<std::uint64_t>(bytes, 8))};
}

std::string IpAddress::text() const {
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  return inet_ntop(family(), bytes().data(), buffer.data(), buffer.size());
}

std::optional<IpAddress> IpAddress::parse(const std::string& text) {
  if (const auto four = Ipv4::parse(text)) return *four;
  in6_addr six{};
  if (inet_pton(AF_INET6, text.c_str(), &six) != 1) return std::nullopt;
  return of_bytes(bytes_of(six));
}

IpAddress Subnet::first() const {
  const IpAddress rest = host_bits(*this);
  return {address.high & ~rest.high, address.low & ~rest.low};
}

IpAddress Subnet::last() const {
  const IpAddress rest = host_bits(*this);
  return {address.high | rest.high, address.low | rest.low};
}

bool Subnet::has(IpAddress other) const {
  return other.is_v4() == address.is_v4() && first() <= other && other <= last();
}

std::optional<Subnet> Subnet::parse(std::string_view text) {
  const std::size_t slash = text.find('/');
  const auto address = IpAddress::parse(std::string(text.substr(0, slash)));
  if (!address) return std::nullopt;
  if (slash == text.npos) return Subnet{*address, address->bit_count()};
  int prefix = -1;
  const bool is_number = std::from_chars(&text[slash] + 1, text.end(), prefix).ptr == text.end();
  if (!is_number || prefix < 0 || prefix > address->bit_count()) return std::nullopt;
  return Subnet{*address, prefix};
}

std::string Endpoint::text() const {
  return (address.is_v4() ? address.text() : "[" + address.text() + "]") + ":" + std::to_string(port);
}

std::uint64_t Flow::hash() const {
  const std::array<std::uint64_t, 5> words{source.address.high, source.address.low, destination.address.high,
                                           destination.address.low,
                                           std::uint64_t{source.port} << 16 | destination.port};
  return stable_hash(bytes_of(words), protocol);
}

}  // namespace vgrid
