// Lets a segment be packed for another worker.
#pragma once

#include "core/packing.h"
#include "netsim/tcp/segment.h"

namespace vgrid {

template <class Archive>
void save(Archive& archive, const ByteRope& rope) {
  archive(rope.size());
  for (const ByteRope::Piece& piece : rope.pieces())
    archive(cereal::binary_data(piece.bytes.data(), piece.bytes.size()));
}

template <class Archive>
void load(Archive& archive, ByteRope& rope) {
  std::size_t size = 0;
  archive(size);
  if (size > 0) archive(cereal::binary_data(rope.extend(size).data(), size));
}

namespace tcp {

template <class Archive>
void serialize(Archive& archive, Header& header) {
  static_assert(std::is_trivially_copyable_v<Header>);
  archive(cereal::binary_data(&header, sizeof header));
}

VGRID_FIELDS(Segment, header, payload, segment_size, ecn, may_wait, is_in_slow_start)

}  // namespace tcp
}  // namespace vgrid
