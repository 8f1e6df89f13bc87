#include "core/byte_rope.h"

#include <algorithm>

namespace vgrid {

ByteRope::ByteRope(std::string_view bytes) { std::ranges::copy(bytes, extend(bytes.size()).begin()); }

std::string ByteRope::text() const {
  std::string text;
  text.reserve(size());
  for (const Piece& piece : pieces()) text += piece.bytes;
  return text;
}

ByteRope ByteRope::part(std::size_t offset, std::size_t size) const {
  ByteRope part;
  const std::span<const Piece> all = pieces();
  std::uint64_t from = dropped_ + offset;
  for (auto piece = std::ranges::upper_bound(all, from, {}, &Piece::end); piece != all.end() && size > 0;
       ++piece) {
    const std::string_view bytes = piece->bytes.substr(piece->bytes.size() - (piece->end - from), size);
    part.add(piece->block, bytes);
    from += bytes.size();
    size -= bytes.size();
  }
  return part;
}

std::span<char> ByteRope::extend(std::size_t size) {
  if (size == 0) return {};
  // A container would first fill the block with zeros.
  const std::shared_ptr<void> block(::operator new(size), [](void* memory) { ::operator delete(memory); });
  const std::span bytes(static_cast<char*>(block.get()), size);
  add(block, {bytes.data(), size});
  return bytes;
}

void ByteRope::append(const ByteRope& other) {
  for (const Piece& piece : other.pieces()) add(piece.block, piece.bytes);
}

void ByteRope::add(const std::shared_ptr<const void>& block, std::string_view bytes) {
  const std::uint64_t end = dropped_ + size() + bytes.size();
  if (pieces_.empty() || pieces_.back().block != block || pieces_.back().bytes.end() != bytes.begin()) {
    pieces_.push_back({block, bytes, end});
    return;
  }
  Piece& last = pieces_.back();
  last.bytes = {last.bytes.begin(), bytes.end()};
  last.end = end;
}

void ByteRope::drop(std::size_t size) {
  dropped_ += std::min(size, this->size());
  for (; first_ < pieces_.size() && pieces_[first_].end <= dropped_; ++first_) pieces_[first_].block.reset();
  if (2 * first_ >= pieces_.size()) {
    pieces_.erase(pieces_.begin(), pieces_.begin() + static_cast<std::ptrdiff_t>(first_));
    first_ = 0;
  }
  if (pieces_.empty()) return;
  Piece& front = pieces_[first_];
  front.bytes.remove_prefix(front.bytes.size() - (front.end - dropped_));
}

}  // namespace vgrid
