// What a turn costs under `cpu: fixed`. The vDSO works this out too, so it needs no library.
#pragma once

#include <cstdint>

namespace vgrid {

constexpr std::int64_t kMeanFixedNanoseconds = 1000;

/// A host's turns have consecutive keys. The variation is that of SplitMix64 (Steele and others, 2014).
constexpr std::int64_t fixed_nanoseconds(std::uint64_t key) {
  constexpr std::int64_t kMostVariation = 50;
  key *= 0x9e3779b97f4a7c15;
  key = (key ^ key >> 30) * 0xbf58476d1ce4e5b9;
  key = (key ^ key >> 27) * 0x94d049bb133111eb;
  return kMeanFixedNanoseconds - kMostVariation +
         static_cast<std::int64_t>((key >> 32) * (2 * kMostVariation + 1) >> 32);
}

}  // namespace vgrid
