// The memory that a parked thread's loop uses. The loop goes the same way until another thread changes it.
#pragma once

#include <optional>
#include "interpose/busywait/memory_cache.h"

namespace vgrid::busywait {

class WatchedMemory {
  /// Some of the words. Each read of another process costs a look-up of its page, so neighbours are read
  /// together.
  struct Selection {
    std::vector<GuestSpan> stretches;
    /// For each word, its place in `words_` and in the stretches.
    std::vector<std::pair<std::uint32_t, std::uint32_t>> places;
  };

 public:
  /// What has been read of one address space in one check. Threads at one barrier read the same words.
  struct Reading {
    const Selection* of = nullptr;
    std::vector<std::uint64_t> words;
  };
  /// Whether another address space has the page of this address too.
  using IsShared = std::function<bool(std::uint64_t address)>;

  WatchedMemory() = default;
  /// In order of address.
  explicit WatchedMemory(std::vector<MemoryWord> words) : words_(std::move(words)) {}

  /// The addresses of the words that differ, or that are no longer mapped.
  std::vector<std::uint64_t> changes(const GuestMemory& memory, Reading& last) const;
  std::vector<std::uint64_t> changes(const GuestMemory& memory) const;
  /// The same among those that another process can write. `is_shared` is asked only the first time.
  std::vector<std::uint64_t> shared_changes(const GuestMemory& memory, Reading& last,
                                            const IsShared& is_shared) const;
  const std::vector<MemoryWord>& words() const { return words_; }
  /// Null if it is not watched.
  MemoryWord* find(std::uint64_t aligned_address);

 private:
  Selection select(const IsShared& is_wanted) const;
  std::vector<std::uint64_t> changes_in(const Selection& selection, const GuestMemory& memory,
                                        Reading& last) const;

  std::vector<MemoryWord> words_;
  mutable std::optional<Selection> all_;
  mutable std::optional<Selection> shared_;
};

}  // namespace vgrid::busywait
