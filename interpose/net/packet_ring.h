// The memory that a packet socket shares with its guest, laid out as TPACKET_V2. libpcap reads in no other
// way.
#pragma once

#include <linux/if_packet.h>

#include <deque>
#include <span>

#include "core/fd.h"
#include "core/units.h"

namespace vgrid {

struct CapturedFrame {
  /// With the Ethernet header.
  std::string bytes;
  sockaddr_ll address;
  /// Since 1970.
  Duration date;
  /// How many bytes a filter has taken from its end.
  std::size_t cut_off = 0;
};

class PacketRing {
 public:
  /// Frames get `reserve` bytes of room before them, and with `is_cooked` lose their Ethernet header.
  /// Throws CallError for a layout that Linux would refuse.
  PacketRing(const tpacket_req& layout, std::size_t reserve, bool is_cooked);
  PacketRing(const PacketRing&) = delete;
  ~PacketRing();

  const Fd& file() const { return file_; }
  /// Returns whether there was room.
  bool add(CapturedFrame frame);
  /// Uses the places that the guest has given back. Returns whether it has a frame to read.
  bool refill();

 private:
  tpacket2_hdr& slot(std::size_t number) const;
  void write(tpacket2_hdr& place, const CapturedFrame& frame) const;

  tpacket_req layout_;
  std::size_t reserve_;
  bool is_cooked_;
  Fd file_;
  std::span<char> memory_;
  std::size_t next_ = 0;
  /// Linux would pack frames closely in a ring of its third version. To lose no more than that, those for
  /// which there is no place wait here, up to the ring's size.
  std::deque<CapturedFrame> waiting_;
  std::size_t waiting_bytes_ = 0;
};

}  // namespace vgrid
