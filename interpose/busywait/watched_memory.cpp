#include "interpose/busywait/watched_memory.h"

#include <algorithm>

namespace vgrid::busywait {

WatchedMemory::WatchedMemory(std::vector<MemoryWord> words) : words_(std::move(words)) {
  constexpr std::uint64_t kPage = 4096;
  std::uint32_t before = 0;
  for (const MemoryWord& word : words_) {
    if (stretches_.empty() || word.address / kPage != stretches_.back().start.address / kPage) {
      before += stretches_.empty() ? 0 : stretches_.back().size / 8;
      stretches_.push_back({{word.address}});
    }
    stretches_.back().size = word.address + 8 - stretches_.back().start.address;
    places_.push_back(before + stretches_.back().size / 8 - 1);
  }
}

std::vector<std::uint64_t> WatchedMemory::changes(const GuestMemory& memory, Reading& last) const {
  const auto is_same = [](const GuestSpan& a, const GuestSpan& b) {
    return a.start.address == b.start.address && a.size == b.size;
  };
  std::vector<std::uint64_t> changed;
  if (words_.empty()) return changed;
  if (!last.reader || !std::ranges::equal(last.reader->stretches_, stretches_, is_same)) {
    last.reader = this;
    last.words.resize(places_.back() + 1);
    last.words.resize(
        memory.gather_some(stretches_, {reinterpret_cast<char*>(last.words.data()), 8 * last.words.size()}) /
        8);
  }
  for (std::size_t i = 0; i < words_.size(); ++i) {
    if (places_[i] >= last.words.size() || ((last.words[places_[i]] ^ words_[i].bits) & words_[i].mask) != 0)
      changed.push_back(words_[i].address);
  }
  return changed;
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
