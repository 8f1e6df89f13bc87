// What a TCP connection has received in order and its program has not yet taken, and the room for more.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/units.h"

namespace vgrid::packet {

class ReceiveBuffer {
 public:
  /// Unset, the capacity follows the reader, as Linux's does.
  void fix_capacity(std::optional<Bytes> capacity) { fixed_ = capacity; }
  std::size_t capacity() const { return fixed_ ? fixed_->count : tuned_; }

  std::string_view content() const { return std::string_view(bytes_).substr(start_); }
  /// Adds `size` bytes for the caller to fill.
  std::span<char> extend(std::size_t size);
  void drop_last_byte() { bytes_.pop_back(); }
  void consume(std::size_t size, Instant now, Duration round_trip);

 private:
  std::string bytes_;
  std::size_t start_ = 0;
  std::optional<Bytes> fixed_;
  std::size_t tuned_ = 128 << 10;
  Instant round_start_{};
  std::size_t consumed_in_round_ = 0;
};

}  // namespace vgrid::packet
