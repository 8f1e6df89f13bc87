#include "interpose/busywait/watched_memory.h"

#include <algorithm>

#include "interpose/trace/syscall_page.h"

namespace vgrid::busywait {

WatchedMemory::Selection WatchedMemory::select(const IsShared& is_wanted) const {
  Selection selection;
  auto& [stretches, places] = selection;
  std::uint32_t before = 0;
  bool is_page_wanted = false;
  for (std::uint32_t i = 0; i < words_.size(); ++i) {
    const std::uint64_t address = words_[i].address;
    if (i == 0 || address / kPageSize != words_[i - 1].address / kPageSize) {
      is_page_wanted = is_wanted(address);
      if (is_page_wanted) before += stretches.empty() ? 0 : stretches.back().size / 8;
      if (is_page_wanted) stretches.push_back({{address}});
    }
    if (!is_page_wanted) continue;
    stretches.back().size = address + 8 - stretches.back().start.address;
    places.emplace_back(i, before + stretches.back().size / 8 - 1);
  }
  return selection;
}

std::vector<std::uint64_t> WatchedMemory::changes_in(const Selection& selection, const GuestMemory& memory,
                                                     Reading& last) const {
  const auto is_same = [](const GuestSpan& a, const GuestSpan& b) {
    return a.start.address == b.start.address && a.size == b.size;
  };
  std::vector<std::uint64_t> changed;
  if (selection.places.empty()) return changed;
  if (!last.of || !std::ranges::equal(last.of->stretches, selection.stretches, is_same)) {
    last.of = &selection;
    last.words.resize(selection.places.back().second + 1);
    last.words.resize(memory.gather_some(selection.stretches, {reinterpret_cast<char*>(last.words.data()),
                                                               8 * last.words.size()}) /
                      8);
  }
  for (const auto& [number, place] : selection.places) {
    const auto& [address, mask, bits] = words_[number];
    if (place >= last.words.size() || ((last.words[place] ^ bits) & mask) != 0) changed.push_back(address);
  }
  return changed;
}

std::vector<std::uint64_t> WatchedMemory::changes(const GuestMemory& memory, Reading& last) const {
  if (!all_) all_ = select([](std::uint64_t) { return true; });
  return changes_in(*all_, memory, last);
}

std::vector<std::uint64_t> WatchedMemory::shared_changes(const GuestMemory& memory, Reading& last,
                                                         const IsShared& is_shared) const {
  if (!shared_) shared_ = select(is_shared);
  return changes_in(*shared_, memory, last);
}

std::vector<std::uint64_t> WatchedMemory::changes(const GuestMemory& memory) const {
  Reading reading;
  return changes(memory, reading);
}

MemoryWord* WatchedMemory::find(std::uint64_t aligned_address) {
  const auto found = std::ranges::lower_bound(words_, aligned_address, {}, &MemoryWord::address);
  return found != words_.end() && found->address == aligned_address ? &*found : nullptr;
}

}  // namespace vgrid::busywait
