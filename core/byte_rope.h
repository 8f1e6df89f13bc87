// A sequence of bytes that lies in shared blocks, so that a part of it can be passed on without a copy.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace vgrid {

class ByteRope {
 public:
  struct Piece {
    std::shared_ptr<const void> block;
    std::string_view bytes;
    /// Counts all that the rope has ever held, up to the end of this piece.
    std::uint64_t end;
  };

  ByteRope() = default;
  /// Copies the bytes.
  explicit ByteRope(std::string_view bytes);

  std::size_t size() const { return pieces_.empty() ? 0 : pieces_.back().end - dropped_; }
  bool empty() const { return size() == 0; }
  std::span<const Piece> pieces() const { return std::span(pieces_).subspan(first_); }
  /// A copy of all the bytes.
  std::string text() const;
  /// As many of the `size` bytes from `offset` as there are.
  ByteRope part(std::size_t offset, std::size_t size = SIZE_MAX) const;

  /// Adds a new block of `size` bytes for the caller to fill.
  std::span<char> extend(std::size_t size);
  void append(const ByteRope& other);
  /// Removes bytes from the front.
  void drop(std::size_t size);

 private:
  void add(const std::shared_ptr<const void>& block, std::string_view bytes);

  /// Those before `first_` have been dropped.
  std::vector<Piece> pieces_;
  std::size_t first_ = 0;
  std::uint64_t dropped_ = 0;
};

}  // namespace vgrid
