#include "interpose/busywait/memory_cache.h"

#include <algorithm>
#include <cstring>

#include "interpose/busywait/expressions.h"
#include "interpose/trace/syscall_page.h"

namespace vgrid::busywait {

std::vector<std::unique_ptr<MemoryCache::Store>>& MemoryCache::spare_stores() {
  static std::vector<std::unique_ptr<Store>> stores;
  return stores;
}

MemoryCache::MemoryCache(GuestMemory guest, Filter filter) : guest_(guest), filter_(std::move(filter)) {
  static std::uint64_t made = 0;
  id_ = ++made;
  if (spare_stores().empty()) spare_stores().push_back(std::make_unique_for_overwrite<Store>());
  store_ = std::move(spare_stores().back());
  spare_stores().pop_back();
  store_->used.reset();
  store_->slots.fill(0);
}

std::uint16_t& MemoryCache::slot_of(std::uint64_t block_address) {
  auto& slots = store_->slots;
  std::size_t slot = (block_address * 0x9e3779b97f4a7c15 >> 48) % slots.size();
  while (slots[slot] != 0 && store_->addresses[slots[slot] - 1] != block_address)
    slot = (slot + 1) % slots.size();
  return slots[slot];
}

void MemoryCache::prefetch(std::span<const std::uint64_t> blocks) {
  static std::vector<GuestSpan> spans;
  spans.clear();
  std::size_t end = size_;
  for (const std::uint64_t address : blocks) {
    if (slot_of(address) != 0 || end == kMostBlocks) continue;
    // To copy a few blocks that lie between costs less than to look the page up again.
    std::uint64_t next = spans.empty() ? 0 : spans.back().start.address + spans.back().size;
    if (next / kPageSize == address / kPageSize && next % kPageSize != 0 && end < kMostBlocks / 2) {
      for (; next < address && slot_of(next) == 0; next += kBlockSize) {
        spans.back().size += kBlockSize;
        store_->addresses[end++] = next;
      }
    }
    if (spans.empty() || next != address) spans.push_back({{address}});
    spans.back().size += kBlockSize;
    store_->addresses[end++] = address;
  }
  if (end == size_) return;
  const std::span bytes(reinterpret_cast<char*>(&store_->blocks[size_]), (end - size_) * kBlockSize);
  for (end = size_ + guest_.gather_some(spans, bytes) / kBlockSize; size_ < end; ++size_) {
    slot_of(store_->addresses[size_]) = size_ + 1;
    if (filter_) filter_(store_->addresses[size_], store_->blocks[size_]);
  }
}

std::vector<std::uint64_t> MemoryCache::used_blocks() const {
  std::vector<std::uint64_t> addresses;
  for (std::size_t i = 0; i < size_; ++i) {
    if (store_->used[i]) addresses.push_back(store_->addresses[i]);
  }
  std::ranges::sort(addresses);
  return addresses;
}

std::uint8_t* MemoryCache::find(std::uint64_t address) {
  const std::uint64_t start = address - address % kBlockSize;
  const std::uint16_t& slot = slot_of(start);
  if (slot == 0) prefetch({&start, 1});
  if (slot == 0) return nullptr;
  store_->used[slot - 1] = true;
  return &store_->blocks[slot - 1][address - start];
}

std::span<const std::uint8_t> MemoryCache::from(std::uint64_t address) {
  const std::uint8_t* bytes = find(address);
  return {bytes, bytes ? kBlockSize - address % kBlockSize : 0};
}

std::uint64_t MemoryCache::word(std::uint64_t aligned_address) {
  const std::uint8_t* bytes = find(aligned_address);
  if (!bytes) throw Halt();
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes, sizeof bits);
  return bits;
}

bool MemoryCache::write(std::vector<MemoryWord> words) {
  std::ranges::sort(words, {}, &MemoryWord::address);
  std::vector<MemoryWord> old;
  for (const MemoryWord& changed : words)
    old.push_back({changed.address, changed.mask, word(changed.address)});
  if (write_through(words)) return true;
  write_through(old);
  return false;
}

// No guest runs meanwhile, so the unchanged bytes between two words of a block can be written with them.
bool MemoryCache::write_through(std::span<const MemoryWord> words) {
  std::vector<GuestSpan> spans;
  for (const auto& [address, mask, bits] : words) {
    const std::uint64_t merged = (word(address) & ~mask) | (bits & mask);
    std::memcpy(find(address), &merged, sizeof merged);
    if (spans.empty() || spans.back().start.address / kBlockSize != address / kBlockSize)
      spans.push_back({{address}});
    spans.back().size = address + sizeof merged - spans.back().start.address;
  }
  std::string bytes;
  for (const GuestSpan& span : spans)
    bytes.append(reinterpret_cast<const char*>(from(span.start.address).data()), span.size);
  try {
    guest_.scatter(spans, 0, bytes);
  } catch (const CallError&) {
    return false;
  }
  return true;
}

}  // namespace vgrid::busywait
