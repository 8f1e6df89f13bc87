#include "interpose/net/packet_ring.h"

#include <net/ethernet.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "core/call_error.h"

namespace vgrid {

PacketRing::PacketRing(const tpacket_req& layout, std::size_t reserve, bool is_cooked)
    : layout_(layout), reserve_(reserve), is_cooked_(is_cooked), file_(memfd_create("ring", MFD_CLOEXEC)) {
  constexpr std::size_t kLargestRing = 1 << 30;
  constexpr std::size_t kLeastFrame = 128;
  const std::size_t size = std::size_t{layout.tp_block_size} * layout.tp_block_nr;
  if (layout.tp_block_size % getpagesize() != 0 || layout.tp_frame_size < kLeastFrame + reserve ||
      layout.tp_frame_size % TPACKET_ALIGNMENT != 0 || layout.tp_frame_nr == 0 ||
      std::size_t{layout.tp_block_size / layout.tp_frame_size} * layout.tp_block_nr != layout.tp_frame_nr)
    throw CallError{EINVAL};
  if (size > kLargestRing || ftruncate(file_.get(), static_cast<off_t>(size)) < 0) throw CallError{ENOMEM};
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0);
  if (start == MAP_FAILED) throw CallError{ENOMEM};
  memory_ = {static_cast<char*>(start), size};
}

PacketRing::~PacketRing() { munmap(memory_.data(), memory_.size()); }

tpacket2_hdr& PacketRing::slot(std::size_t number) const {
  const std::size_t in_block = layout_.tp_block_size / layout_.tp_frame_size;
  number %= layout_.tp_frame_nr;
  return *reinterpret_cast<tpacket2_hdr*>(
      &memory_[number / in_block * layout_.tp_block_size + number % in_block * layout_.tp_frame_size]);
}

bool PacketRing::add(CapturedFrame frame) {
  if (waiting_bytes_ + frame.bytes.size() > memory_.size()) return false;
  waiting_bytes_ += waiting_.emplace_back(std::move(frame)).bytes.size();
  return true;
}

bool PacketRing::refill() {
  for (; !waiting_.empty() && slot(next_).tp_status == TP_STATUS_KERNEL; waiting_.pop_front()) {
    write(slot(next_++), waiting_.front());
    waiting_bytes_ -= waiting_.front().bytes.size();
  }
  return slot(next_ + layout_.tp_frame_nr - 1).tp_status != TP_STATUS_KERNEL;
}

void PacketRing::write(tpacket2_hdr& place, const CapturedFrame& frame) const {
  const std::string_view bytes = std::string_view(frame.bytes).substr(is_cooked_ ? ETH_HLEN : 0);
  const auto network =
      static_cast<std::uint16_t>(TPACKET_ALIGN(TPACKET2_HDRLEN + TPACKET_ALIGNMENT) + reserve_);
  const std::uint16_t start = network - (is_cooked_ ? 0 : ETH_HLEN);
  char* raw = reinterpret_cast<char*>(&place);
  std::memcpy(raw + TPACKET_ALIGN(sizeof place), &frame.address, sizeof frame.address);
  place = {.tp_status = TP_STATUS_USER,
           .tp_len = static_cast<std::uint32_t>(bytes.size() + frame.cut_off),
           .tp_snaplen = static_cast<std::uint32_t>(bytes.copy(raw + start, layout_.tp_frame_size - start)),
           .tp_mac = start,
           .tp_net = network,
           .tp_sec = static_cast<std::uint32_t>(frame.date / 1s),
           .tp_nsec = static_cast<std::uint32_t>((frame.date % 1s).count())};
}

}  // namespace vgrid
