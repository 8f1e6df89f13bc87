// An IP packet of either version, and its bytes on the wire.
#pragma once

#include <string>

#include "core/address.h"
#include "core/units.h"

namespace vgrid {

constexpr std::uint8_t kInitialTtl = 64;

/// Without options or extensions, for packets to this address.
constexpr std::size_t ip_header_size(bool is_v4) { return is_v4 ? 20 : 40; }

struct IpHeader {
  IpAddress source;
  IpAddress destination;
  std::uint8_t protocol = 0;
  std::uint8_t time_to_live = kInitialTtl;
  std::uint8_t type_of_service = 0;
  /// Routers never fragment IPv6, whatever this says.
  bool dont_fragment = false;
  bool more_fragments = false;
  /// In bytes.
  std::uint16_t fragment_offset = 0;
  std::uint16_t identification = 0;

  bool is_v4() const { return destination.is_v4(); }
  bool is_fragment() const { return more_fragments || fragment_offset > 0; }
  bool is_icmp() const;
  std::size_t header_size() const { return ip_header_size(is_v4()) + (!is_v4() && is_fragment() ? 8 : 0); }
};

struct IpPacket : IpHeader {
  /// Starts with the protocol's header.
  std::string payload;

  Bytes size() const { return {header_size() + payload.size()}; }
  /// Its ports are 0 if it has none, or is a fragment.
  Flow flow() const;
  /// Gives it other addresses and ports.
  void readdress(const Flow& flow);
};

/// The packet as it is on the wire. The checksum of its payload stays as it is.
std::string with_ip_header(const IpPacket& packet);
/// Nothing if the bytes are no IP packet. Those that an ICMP error quotes are cut short, and so is the
/// result.
std::optional<IpPacket> parse_ip(std::string_view bytes);

/// Of its TCP, UDP or ICMP, unless it is a fragment. The network models leave checksums out.
void set_checksum(IpPacket& packet);
/// The same for a packet as bytes, and its IP header.
void set_checksums(std::string& packet);

}  // namespace vgrid
