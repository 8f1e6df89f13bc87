// The memory that a parked thread's loop uses. The loop goes the same way until another thread changes it.
#pragma once

#include "interpose/busywait/memory_cache.h"

namespace vgrid::busywait {

class WatchedMemory {
 public:
  /// What has been read of one address space in one check. Threads at one barrier read the same words.
  struct Reading {
    const WatchedMemory* reader = nullptr;
    std::vector<std::uint64_t> words;
  };

  WatchedMemory() = default;
  /// In order of address.
  explicit WatchedMemory(std::vector<MemoryWord> words);

  /// The addresses of the words that differ, or that are no longer mapped.
  std::vector<std::uint64_t> changes(const GuestMemory& memory, Reading& last) const;
  std::vector<std::uint64_t> changes(const GuestMemory& memory) const;
  /// Null if it is not watched.
  MemoryWord* find(std::uint64_t aligned_address);

 private:
  std::vector<MemoryWord> words_;
  /// Each read of another process costs a look-up of its page, so neighbours are read together.
  std::vector<GuestSpan> stretches_;
  /// Where each word is in the stretches.
  std::vector<std::uint32_t> places_;
};

}  // namespace vgrid::busywait
