// Bytes that are added at one end and dropped at the other, and lie in one piece.
#pragma once

#include <span>
#include <string>
#include <utility>

namespace vgrid::tcp {

class ByteQueue {
 public:
  std::string_view content() const { return std::string_view(bytes_).substr(start_); }
  void append(std::string_view bytes) { bytes_.append(bytes); }
  /// Adds `size` bytes for the caller to fill.
  std::span<char> extend(std::size_t size) {
    bytes_.resize(bytes_.size() + size);
    return std::span(bytes_).last(size);
  }
  void drop_last_byte() { bytes_.pop_back(); }
  void drop(std::size_t size) {
    start_ += size;
    if (4 * start_ >= 3 * bytes_.size()) bytes_.erase(0, std::exchange(start_, 0));
  }

 private:
  std::string bytes_;
  std::size_t start_ = 0;
};

}  // namespace vgrid::tcp
