#include "netsim/packet/tap.h"

#include <ns3/trace-helper.h>

#include "core/errors.h"

namespace vgrid::packet {

Tap::Tap(std::filesystem::path path, Date start) : path_(std::move(path)), start_(start) {
  std::filesystem::create_directories(path_.parent_path());
  file_.Open(path_, std::ios::out);
  check();
  const bool in_nanoseconds = true;
  file_.Init(ns3::PcapHelper::DLT_RAW, ns3::PcapFile::SNAPLEN_DEFAULT, 0, false, in_nanoseconds);
}

void Tap::write(Instant at, IpPacket ip_packet) {
  const Duration date = start_.time_since_epoch() + at.time_since_epoch();
  set_checksum(ip_packet);
  const std::string packet = with_ip_header(ip_packet);
  file_.Write(date / 1s, (date % 1s).count(), reinterpret_cast<const std::uint8_t*>(packet.data()),
              packet.size());
  check();
}

void Tap::check() const {
  if (file_.Fail()) throw_errno("write " + path_.string());
}

}  // namespace vgrid::packet
