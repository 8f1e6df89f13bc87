#include "core/random.h"

#include <fmt/format.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace vgrid {

std::uint64_t stable_hash(std::string_view text, std::uint64_t seed) {
  return XXH64(text.data(), text.size(), seed);
}

std::string file_hash(int fd) {
  XXH3_state_t state;
  XXH3_128bits_reset(&state);
  std::array<char, 65536> block;
  for (ssize_t size; (size = read(fd, block.data(), block.size())) > 0;)
    XXH3_128bits_update(&state, block.data(), size);
  const XXH128_hash_t hash = XXH3_128bits_digest(&state);
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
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
