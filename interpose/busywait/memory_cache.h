// A copy of the parts of a guest's memory that the emulator has needed, valid until any guest runs again.
#pragma once

#include <array>
#include <bitset>
#include <functional>
#include <memory>

#include "interpose/trace/guest_memory.h"

namespace vgrid::busywait {

/// Some of the bytes of an aligned 64-bit word.
struct MemoryWord {
  std::uint64_t address;
  /// Whole bytes of ones.
  std::uint64_t mask;
  std::uint64_t bits;
};

class MemoryCache {
 public:
  static constexpr std::size_t kBlockSize = 512;
  /// Is given each block as it is read, to take vgrid's own breakpoints out of it.
  using Filter = std::function<void(std::uint64_t address, std::span<std::uint8_t> bytes)>;

  explicit MemoryCache(GuestMemory guest, Filter filter = nullptr);
  MemoryCache(const MemoryCache&) = delete;
  ~MemoryCache() { spare_stores().push_back(std::move(store_)); }

  /// No two caches have the same id.
  std::uint64_t id() const { return id_; }
  /// Reads the blocks at these addresses with one system call, which is much cheaper than one for each.
  void prefetch(std::span<const std::uint64_t> blocks);
  /// The addresses of the blocks that have been asked for.
  std::vector<std::uint64_t> used_blocks() const;

  /// The bytes from `address` to the end of its block. Empty if the guest cannot read them.
  std::span<const std::uint8_t> from(std::uint64_t address);
  /// Throws Halt if the guest cannot read it.
  std::uint64_t word(std::uint64_t aligned_address);
  /// Writes to the guest too. Returns false, and changes nothing, if the guest could not have written all.
  bool write(std::vector<MemoryWord> words);

 private:
  /// Code that uses more blocks than this is taken to be working, and not waiting.
  static constexpr std::size_t kMostBlocks = 768;
  struct Store {
    std::array<std::array<std::uint8_t, kBlockSize>, kMostBlocks> blocks;
    std::array<std::uint64_t, kMostBlocks> addresses;
    std::bitset<kMostBlocks> used;
    /// One more than the place of a block, found by linear probing.
    std::array<std::uint16_t, 1024> slots;
  };

  /// Stores are used again, as a new one would cost more in page faults than most emulations take.
  static std::vector<std::unique_ptr<Store>>& spare_stores();
  std::uint16_t& slot_of(std::uint64_t block_address);
  std::uint8_t* find(std::uint64_t address);
  bool write_through(std::span<const MemoryWord> words);

  GuestMemory guest_;
  Filter filter_;
  std::uint64_t id_;
  std::unique_ptr<Store> store_;
  std::size_t size_ = 0;
};

}  // namespace vgrid::busywait
