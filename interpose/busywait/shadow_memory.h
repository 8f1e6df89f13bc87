// A guest's memory as the emulator sees it: read from the guest, and written only here until `commit`.
//
// It notes which bytes are inputs and which are written. A byte is *symbolic* if it is a part of a value that
// has a term (see expressions.h).
#pragma once

#include <memory>

#include "interpose/busywait/expressions.h"
#include "interpose/busywait/memory_cache.h"

namespace vgrid::busywait {

/// A mask of the bytes whose bits are set in `bytes`.
constexpr std::uint64_t byte_mask(std::uint8_t bytes) {
  std::uint64_t mask = 0;
  for (int i = 0; i < 8; ++i) mask |= bytes >> i & 1 ? 0xffULL << 8 * i : 0;
  return mask;
}

class ShadowMemory {
 public:
  /// An aligned word that has been used. The narrow fields have a bit for each of its bytes.
  struct Entry {
    std::uint64_t address = 0;
    std::uint64_t original = 0;
    std::uint64_t bits = 0;
    /// The address of the instruction that read it first.
    std::uint64_t reader = 0;
    std::uint16_t loads = 0;
    /// Read before they were written, so they carry over from one period of a loop to the next.
    std::uint8_t inputs = 0;
    std::uint8_t written = 0;
    /// The bytes at which a store began, and those just after one. They cut the word into separate outputs.
    std::uint8_t edges = 0;
    std::uint8_t symbolic = 0;
    /// At some time it differed from the original.
    bool was_changed = false;
    bool is_atomic = false;
    /// For each symbolic byte, the term that it is a part of, and which part.
    std::array<Term, 8> terms{};
    std::array<std::uint8_t, 8> parts{};
  };

  ShadowMemory(MemoryCache& guest, Expressions& expressions);
  ShadowMemory(const ShadowMemory&) = delete;
  ~ShadowMemory();

  /// `size` is up to 8 bytes. These throw Halt for an address that the guest has not mapped.
  Word load(std::uint64_t address, std::size_t size, std::uint64_t reader = 0);
  void store(std::uint64_t address, std::size_t size, Word word, bool atomically = false);
  /// As `load`, but this does not count as a use.
  Word peek(std::uint64_t address, std::size_t size);
  /// Gives a term to bytes within one word, before their first use.
  void name(std::uint64_t address, std::size_t size, Term term);

  const std::vector<Entry>& entries() const { return table_->entries; }
  /// Gives the guest all that was written, and starts afresh. False if the guest could not have written it.
  bool commit();

 private:
  static constexpr std::size_t kSlots = 4096;
  struct Table {
    std::vector<Entry> entries;
    /// One more than the place of an entry, found by linear probing.
    std::array<std::uint16_t, kSlots> slots{};
    std::vector<std::uint16_t> used_slots;
  };

  /// Tables are used again, as clearing a new one would cost more than most emulations.
  static std::vector<std::unique_ptr<Table>>& spare_tables();
  Entry& entry_of(std::uint64_t address);
  Word read(const Entry& entry, std::size_t offset, std::size_t size);
  void clear();

  MemoryCache& guest_;
  Expressions& expressions_;
  std::unique_ptr<Table> table_;
};

}  // namespace vgrid::busywait
