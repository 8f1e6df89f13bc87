#include "netsim/host/fragments.h"

namespace vgrid {
namespace {

constexpr Duration kReassemblyTime = 60s;

std::size_t fragment_header(IpHeader header) {
  header.more_fragments = true;
  return header.header_size();
}

std::size_t room_in_fragment(const IpPacket& packet, Bytes mtu) {
  return (mtu.count - fragment_header(packet)) / 8 * 8;
}

}  // namespace

std::size_t fragment_count(const IpPacket& packet, Bytes mtu) {
  return packet.size() <= mtu ? 1 : (packet.payload.size() - 1) / room_in_fragment(packet, mtu) + 1;
}

Bytes size_in_fragments(const IpPacket& packet, Bytes mtu) {
  if (packet.size() <= mtu) return packet.size();
  return {packet.payload.size() + fragment_count(packet, mtu) * fragment_header(packet)};
}

std::vector<IpPacket> fragments_of(const IpPacket& packet, Bytes mtu) {
  if (packet.size() <= mtu) return {packet};
  std::vector<IpPacket> fragments;
  const std::size_t room = room_in_fragment(packet, mtu);
  for (std::size_t start = 0; start < packet.payload.size(); start += room) {
    IpPacket& fragment = fragments.emplace_back(
        IpPacket{static_cast<const IpHeader&>(packet), packet.payload.substr(start, room)});
    fragment.fragment_offset += start;
    fragment.more_fragments = packet.more_fragments || start + room < packet.payload.size();
  }
  return fragments;
}

std::optional<IpPacket> Defragmenter::add(const IpPacket& fragment, Instant now) {
  if (now >= next_sweep_) {
    std::erase_if(datagrams_, [&](const auto& each) { return now - each.second.began >= kReassemblyTime; });
    next_sweep_ = now + 1s;
  }
  const auto entry =
      datagrams_.try_emplace({fragment.source, fragment.destination, fragment.identification}, Datagram{now})
          .first;
  Datagram& datagram = entry->second;
  if (datagram.parts.emplace(fragment.fragment_offset, fragment.payload).second)
    datagram.size_so_far += fragment.payload.size();
  if (!fragment.more_fragments) datagram.size = fragment.fragment_offset + fragment.payload.size();
  if (datagram.size_so_far != datagram.size) return std::nullopt;
  IpPacket whole{static_cast<const IpHeader&>(fragment)};
  whole.more_fragments = false;
  whole.fragment_offset = 0;
  for (const auto& [offset, part] : datagram.parts) whole.payload += part;
  datagrams_.erase(entry);
  return whole;
}

}  // namespace vgrid
