// A guest's memory as a rehearsal sees it: read from the guest, and written only here.
#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "interpose/gate/guest_memory.h"

namespace vgrid::rehearsal {

/// What a value was computed from: the clock, or one of the counters being followed.
using Marks = std::uint8_t;
constexpr Marks kFromClock = 1;
/// From a reading of the clock that was stored before the rehearsal began.
constexpr Marks kFromEarlierClock = 0x80;
constexpr int kMostCounters = 6;
constexpr Marks counter_mark(std::size_t counter) { return static_cast<Marks>(2U << counter); }

/// Whether a value has marks from this rehearsal, and only `allowed` ones.
constexpr bool has_only(Marks marks, Marks allowed) {
  return (marks & ~kFromEarlierClock) != 0 && (marks & ~(allowed | kFromEarlierClock)) == 0;
}

struct Word {
  std::uint64_t bits = 0;
  Marks marks = 0;
};

/// Thrown where a rehearsal cannot tell what the thread would do, or sees it do more than wait.
struct Halt {};

class ShadowMemory {
 public:
  struct Change {
    std::uint64_t address;
    Marks marks;
    /// It was read before it was written, so it carries over from one round of a loop to the next.
    bool is_input;
  };

  explicit ShadowMemory(GuestMemory guest) : guest_(guest) {}
  ShadowMemory(const ShadowMemory&) = delete;
  ~ShadowMemory();

  /// `size` is up to 8 bytes.
  Word load(std::uint64_t address, std::size_t size);
  void store(std::uint64_t address, std::size_t size, Word word);
  /// Marks a 32-bit word that has not been used yet.
  void mark(std::uint64_t address, Marks marks);

  /// These leave no trace. The first reads as much as the guest has mapped.
  std::size_t read_code(std::uint64_t address, std::span<std::uint8_t> bytes);
  /// How far a 32-bit word is from what the guest has there.
  std::uint32_t advance_of(std::uint64_t address);

  std::size_t bytes_written() const { return written_.size(); }
  /// The bytes that differ from the guest's.
  std::vector<Change> changes() const;
  /// The 32-bit words that were read, and then replaced by something from the clock.
  std::vector<std::uint64_t> stored_times() const;
  Marks marks_of(std::uint64_t address) { return page_of(address).marks[address % kPageSize]; }
  /// What was read of the guest's own bytes, in order of address. Those with marks may be left out.
  std::vector<GuestSpan> inputs(bool with_marked) const;

  /// Undoes all use.
  void rewind();

 private:
  static constexpr std::size_t kPageSize = 4096;
  enum Use : std::uint8_t { kInput = 1, kWritten = 2, kMarked = 4 };

  struct Page {
    std::array<std::uint8_t, kPageSize> original;
    std::array<std::uint8_t, kPageSize> bytes;
    std::array<Marks, kPageSize> marks{};
    std::array<std::uint8_t, kPageSize> uses{};
  };

  struct Byte {
    Page* page;
    std::uint64_t address;
  };

  /// Pages that earlier rehearsals have left, with no marks or uses. New ones would cost more than a
  /// rehearsal.
  static std::vector<std::unique_ptr<Page>>& spare_pages();
  /// Null if the guest has nothing there.
  Page* find(std::uint64_t address);
  Page& page_of(std::uint64_t address);
  void note(Page& page, std::uint64_t address, Use use);

  GuestMemory guest_;
  std::unordered_map<std::uint64_t, std::unique_ptr<Page>> pages_;
  std::array<Byte, 64> recent_{};
  std::vector<Byte> used_;
  std::vector<Byte> written_;
};

}  // namespace vgrid::rehearsal
