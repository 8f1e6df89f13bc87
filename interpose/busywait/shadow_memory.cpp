#include "interpose/busywait/shadow_memory.h"

#include <bit>

namespace vgrid::busywait {
namespace {

constexpr std::uint8_t bytes_at(std::size_t offset, std::size_t size) { return ((1U << size) - 1) << offset; }

}  // namespace

std::vector<std::unique_ptr<ShadowMemory::Table>>& ShadowMemory::spare_tables() {
  static std::vector<std::unique_ptr<Table>> tables;
  return tables;
}

ShadowMemory::ShadowMemory(MemoryCache& guest, Expressions& expressions)
    : guest_(guest), expressions_(expressions) {
  if (spare_tables().empty()) spare_tables().push_back(std::make_unique<Table>());
  table_ = std::move(spare_tables().back());
  spare_tables().pop_back();
}

ShadowMemory::~ShadowMemory() {
  clear();
  spare_tables().push_back(std::move(table_));
}

void ShadowMemory::clear() {
  for (const std::uint16_t slot : table_->used_slots) table_->slots[slot] = 0;
  table_->used_slots.clear();
  table_->entries.clear();
}

ShadowMemory::Entry& ShadowMemory::entry_of(std::uint64_t address) {
  address -= address % 8;
  auto& [entries, slots, used_slots] = *table_;
  std::size_t slot = (address * 0x9e3779b97f4a7c15 >> 48) % kSlots;
  for (; slots[slot] != 0; slot = (slot + 1) % kSlots) {
    if (Entry& entry = entries[slots[slot] - 1]; entry.address == address) return entry;
  }
  if (entries.size() == kSlots * 3 / 4) throw Halt();
  const std::uint64_t bits = guest_.word(address);
  entries.push_back({address, bits, bits});
  slots[slot] = entries.size();
  used_slots.push_back(slot);
  return entries.back();
}

// Each run of bytes from one term is shifted into its place.
Word ShadowMemory::read(const Entry& entry, std::size_t offset, std::size_t size) {
  const std::uint8_t symbolic = entry.symbolic & bytes_at(offset, size);
  if (symbolic == 0) return {cut(entry.bits >> 8 * offset, size)};
  Word word{cut((entry.bits & ~byte_mask(symbolic)) >> 8 * offset, size)};
  for (std::size_t at = offset, end = 0; at < offset + size; at = end) {
    end = at + 1;
    if ((symbolic >> at & 1) == 0) continue;
    while ((symbolic >> end & 1) && entry.terms[end] == entry.terms[at] &&
           entry.parts[end] == entry.parts[end - 1] + 1)
      ++end;
    const std::uint64_t ones = cut(~0ULL, end - at);
    Word run{(entry.bits >> 8 * at & ones) << 8 * entry.parts[at], entry.terms[at]};
    if (entry.parts[at] > 0) run = expressions_.make(Op::shift_right, 8, run, {8ULL * entry.parts[at]});
    run = std::has_single_bit(end - at) ? expressions_.narrow(run, end - at)
                                        : expressions_.make(Op::bit_and, 8, run, {ones});
    if (at > offset) run = expressions_.make(Op::shift_left, size, run, {8 * (at - offset)});
    word = word.bits == 0 && !word.term ? run : expressions_.make(Op::bit_or, size, word, run);
  }
  return word;
}

Word ShadowMemory::peek(std::uint64_t address, std::size_t size) {
  return read(entry_of(address), address % 8, size);
}

Word ShadowMemory::load(std::uint64_t address, std::size_t size, std::uint64_t reader) {
  const std::size_t offset = address % 8;
  if (offset + size > 8) {
    const std::size_t first = 8 - offset;
    const Word high =
        expressions_.make(Op::shift_left, 8, load(address + first, size - first, reader), {8 * first});
    return expressions_.make(Op::bit_or, 8, load(address, first, reader), high);
  }
  Entry& entry = entry_of(address);
  if (entry.loads++ == 0) entry.reader = reader;
  entry.inputs |= bytes_at(offset, size) & ~entry.written;
  return read(entry, offset, size);
}

void ShadowMemory::store(std::uint64_t address, std::size_t size, Word word, bool atomically) {
  const std::size_t offset = address % 8;
  if (offset + size > 8) {
    const std::size_t first = 8 - offset;
    // If the second half is not mapped, the first must stay as it is.
    entry_of(address + first);
    store(address, first, word, atomically);
    store(address + first, size - first, expressions_.make(Op::shift_right, 8, word, {8 * first}),
          atomically);
    return;
  }
  Entry& entry = entry_of(address);
  const std::uint8_t bytes = bytes_at(offset, size);
  const std::uint64_t mask = cut(~0ULL, size) << 8 * offset;
  entry.bits = (entry.bits & ~mask) | (word.bits << 8 * offset & mask);
  entry.written |= bytes;
  entry.edges |= 1U << offset | 1U << (offset + size);
  entry.was_changed = entry.was_changed || entry.bits != entry.original;
  entry.is_atomic = entry.is_atomic || atomically;
  entry.symbolic &= ~bytes;
  if (word.term) name(address, size, word.term);
}

void ShadowMemory::name(std::uint64_t address, std::size_t size, Term term) {
  Entry& entry = entry_of(address);
  const std::size_t offset = address % 8;
  entry.symbolic |= bytes_at(offset, size);
  for (std::size_t i = 0; i < size; ++i) {
    entry.terms[offset + i] = term;
    entry.parts[offset + i] = i;
  }
}

// Even a store that changes nothing is made, as it would fault on a page that is read-only.
bool ShadowMemory::commit() {
  std::vector<MemoryWord> words;
  for (const Entry& entry : entries()) {
    if (entry.written) words.push_back({entry.address, ~0ULL, entry.bits});
  }
  clear();
  return guest_.write(std::move(words));
}

}  // namespace vgrid::busywait
