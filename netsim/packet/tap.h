// A pcap file of the IP packets on one link.
#pragma once

#include <ns3/pcap-file.h>

#include <filesystem>

#include "core/ip_packet.h"

namespace vgrid::packet {

class Tap {
 public:
  /// Packets are stamped with the virtual date, which is `start` at time 0.
  Tap(std::filesystem::path path, Date start);

  void write(Instant at, IpPacket ip_packet);

 private:
  void check() const;

  std::filesystem::path path_;
  Date start_;
  ns3::PcapFile file_;
};

}  // namespace vgrid::packet
