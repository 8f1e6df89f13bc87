// Moves bytes between ropes and the machine's files.
#pragma once

#include "core/byte_rope.h"
#include "core/fd.h"

namespace vgrid::nfs {

/// Zeros stand for what lies past the end, and for all if there is no file.
ByteRope read_bytes(const Fd& file, std::uint64_t offset, std::uint64_t size);
void write_bytes(const Fd& file, std::uint64_t offset, const ByteRope& bytes);

}  // namespace vgrid::nfs
