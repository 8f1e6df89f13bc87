// Between ns-3's packets and plain bytes.
#pragma once

#include <ns3/packet.h>

#include <span>
#include <string>

namespace vgrid::packet {

/// Fills `bytes` from the packet's start, as far as it goes.
inline void copy_start(const ns3::Packet& packet, std::span<char> bytes) {
  packet.CopyData(reinterpret_cast<std::uint8_t*>(bytes.data()), bytes.size());
}

inline std::string content_of(const ns3::Packet& packet) {
  std::string bytes(packet.GetSize(), '\0');
  copy_start(packet, bytes);
  return bytes;
}

inline ns3::Ptr<ns3::Packet> packet_with(std::string_view bytes) {
  return ns3::Create<ns3::Packet>(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
}

}  // namespace vgrid::packet
