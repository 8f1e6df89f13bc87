// What a program has written and the peer has not acknowledged. Linux keeps it in blocks, and sends no burst
// that spans two of them.
#pragma once

#include <deque>

#include "core/transport.h"
#include "netsim/tcp/segment.h"

namespace vgrid::tcp {

class SendBuffer {
 public:
  explicit SendBuffer(const StreamOptions& options) : options_(options), size_(options.host.tcp_wmem[1]) {}

  std::size_t size() const { return options_.send_buffer ? options_.send_buffer->count : size_; }
  /// Unless the program has fixed the size, it grows to hold this many segments, with their bookkeeping.
  void grow_for(std::uint64_t segments, std::uint32_t segment_size);
  void set_sizes(std::size_t segment, std::size_t block);

  /// Up to a block.
  std::size_t room() const;
  bool is_writable(std::size_t more) const;
  /// By TCP_NOTSENT_LOWAT.
  bool has_little_unsent(std::size_t more) const { return 2 * (unsent() + more) < low_water_mark(); }

  Offset end() const { return start_ + bytes_.size(); }
  std::size_t unsent() const { return end() - sent_; }
  /// The unsent bytes of the first block that has any.
  std::size_t next_block() const { return unsent_ends_.empty() ? 0 : unsent_ends_.front() - sent_; }
  ByteRope bytes(Range range) const { return bytes_.part(range.start - start_, range.size()); }

  /// Returns whether this has filled the first unsent block.
  bool append(const ByteRope& bytes);
  void note_sent(std::size_t size);
  void acknowledge(Offset end);

 private:
  std::size_t size_for_data() const;
  std::size_t low_water_mark() const { return options_.host.tcp_notsent_lowat; }
  std::size_t room_in_last_block() const;

  const StreamOptions& options_;
  std::size_t size_;
  std::size_t segment_size_ = 1;
  std::size_t block_size_ = 1;
  ByteRope bytes_;
  Offset start_ = 1;
  Offset sent_ = 1;
  std::deque<Offset> unsent_ends_;
};

}  // namespace vgrid::tcp
