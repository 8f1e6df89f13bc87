#include "core/random.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace vgrid {

std::uint64_t stable_hash(std::string_view text, std::uint64_t seed) {
  return XXH64(text.data(), text.size(), seed);
}

// A hash of a counter keeps a stream at 16 bytes, which matters with one for each host and link.
std::uint64_t RandomStream::next() {
  const std::array block{key_, drawn_++};
  return XXH64(block.data(), sizeof block, 0);
}

void RandomStream::fill(std::span<char> bytes) {
  for (std::size_t done = 0; done < bytes.size(); done += sizeof(std::uint64_t)) {
    const std::uint64_t word = next();
    std::memcpy(&bytes[done], &word, std::min(sizeof word, bytes.size() - done));
  }
}

}  // namespace vgrid
