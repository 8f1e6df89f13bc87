// Seeded random numbers. A stream depends on the seed and its owner's name, and on nothing else.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace vgrid {

/// A hash that is the same on every machine and in every version.
std::uint64_t stable_hash(std::string_view text, std::uint64_t seed = 0);

/// The XXH128 of all that can be read from `fd`, as `xxh128sum` prints it.
std::string file_hash(int fd);

class RandomStream {
 public:
  RandomStream(std::uint64_t seed, std::string_view name) : key_(stable_hash(name, seed)) {}

  std::uint64_t next();
  /// Uniform in [0, 1).
  double fraction() { return static_cast<double>(next() >> 11) * 0x1p-53; }
  void fill(std::span<char> bytes);

 private:
  std::uint64_t key_;
  std::uint64_t drawn_ = 0;
};

}  // namespace vgrid
