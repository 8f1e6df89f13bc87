#include "netsim/tcp/send_buffer.h"

#include <bit>

#include "netsim/tcp/linux_rules.h"

namespace vgrid::tcp {

// Linux allows for the worst case, in which each segment has a block to itself, of a power of two.
void SendBuffer::grow_for(std::uint64_t segments, std::uint32_t segment_size) {
  const std::uint64_t wanted = segments * (std::bit_ceil(segment_size + 640) + 256);
  size_ = std::max<std::size_t>(size_, std::min<std::uint64_t>(wanted, options_.host.tcp_wmem[2]));
}

std::size_t SendBuffer::size_for_data() const {
  return size() - size() * kBlockOverhead / (kLargestBurst + kBlockOverhead);
}

void SendBuffer::set_sizes(std::size_t segment, std::size_t block) {
  segment_size_ = segment;
  block_size_ = block;
}

std::size_t SendBuffer::room_in_last_block() const {
  if (unsent_ends_.empty()) return 0;
  const Offset start = unsent_ends_.size() > 1 ? unsent_ends_[unsent_ends_.size() - 2] : sent_;
  return block_size_ - std::min(block_size_, end() - start);
}

// However small the buffer, it takes one block. Linux also counts bookkeeping for each burst, and lets the
// last block reach beyond the limit. Those two depend on the writer's speed, and about cancel.
std::size_t SendBuffer::room() const {
  const std::size_t capacity = std::max(size_for_data(), block_size_);
  const std::size_t free = capacity - std::min(capacity, bytes_.size());
  const std::size_t allowed = unsent() < low_water_mark() ? block_size_ : room_in_last_block();
  const std::size_t room = std::min(free, allowed);
  // A full buffer ends with a whole segment, if it can.
  const std::size_t odd = (unsent() + room) % segment_size_;
  return room > odd ? room - odd : is_writable(0) ? room : 0;
}

// A third of the buffer must be free.
bool SendBuffer::is_writable(std::size_t more) const {
  const std::size_t used = bytes_.size() + more;
  return used + used / 2 <= size_for_data() && has_little_unsent(more);
}

bool SendBuffer::append(const ByteRope& bytes) {
  const bool was_open = unsent_ends_.size() <= 1 && next_block() < block_size_;
  Offset filled = end();
  if (const std::size_t room = room_in_last_block(); room > 0)
    unsent_ends_.back() = filled += std::min(room, bytes.size());
  bytes_.append(bytes);
  while (filled < end()) unsent_ends_.push_back(filled = std::min(filled + block_size_, end()));
  return was_open && next_block() >= block_size_;
}

void SendBuffer::note_sent(std::size_t size) {
  sent_ += size;
  if (!unsent_ends_.empty() && unsent_ends_.front() == sent_) unsent_ends_.pop_front();
}

void SendBuffer::acknowledge(Offset end) {
  const Offset start = std::min(end, this->end());
  bytes_.drop(start - std::exchange(start_, start));
}

}  // namespace vgrid::tcp
