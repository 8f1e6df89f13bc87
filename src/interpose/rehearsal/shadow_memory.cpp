#include "interpose/rehearsal/shadow_memory.h"

#include <algorithm>
#include <cstring>

namespace vgrid::rehearsal {
namespace {

/// A loop that reaches further than this is at work.
constexpr std::size_t kMostPages = 256;

}  // namespace

std::vector<std::unique_ptr<ShadowMemory::Page>>& ShadowMemory::spare_pages() {
  static std::vector<std::unique_ptr<Page>> pages;
  return pages;
}

ShadowMemory::~ShadowMemory() {
  rewind();
  for (auto& [number, page] : pages_) {
    if (page) spare_pages().push_back(std::move(page));
  }
}

ShadowMemory::Page* ShadowMemory::find(std::uint64_t address) {
  const std::uint64_t number = address / kPageSize;
  Byte& recent = recent_[number % recent_.size()];
  if (recent.page && recent.address == number) return recent.page;
  std::unique_ptr<Page>& page = pages_[number];
  if (!page) {
    if (pages_.size() > kMostPages) throw Halt();
    auto& spare = spare_pages();
    if (spare.empty()) spare.push_back(std::make_unique<Page>());
    Page& fresh = *spare.back();
    if (guest_.read_some({number * kPageSize}, {reinterpret_cast<char*>(fresh.original.data()), kPageSize}) ==
        0)
      return nullptr;
    fresh.bytes = fresh.original;
    page = std::move(spare.back());
    spare.pop_back();
  }
  recent = {page.get(), number};
  return page.get();
}

ShadowMemory::Page& ShadowMemory::page_of(std::uint64_t address) {
  Page* page = find(address);
  if (!page) throw Halt();
  return *page;
}

void ShadowMemory::note(Page& page, std::uint64_t address, Use use) {
  std::uint8_t& uses = page.uses[address % kPageSize];
  if (uses == 0) used_.push_back({&page, address});
  if (use == kWritten) written_.push_back({&page, address});
  uses |= use;
}

Word ShadowMemory::load(std::uint64_t address, std::size_t size) {
  Word word;
  Page* page = nullptr;
  for (std::size_t i = 0; i < size; ++i) {
    const std::size_t at = (address + i) % kPageSize;
    if (i == 0 || at == 0) page = &page_of(address + i);
    if ((page->uses[at] & (kInput | kWritten)) == 0) note(*page, address + i, kInput);
    word.bits |= std::uint64_t{page->bytes[at]} << 8 * i;
    word.marks |= page->marks[at];
  }
  return word;
}

void ShadowMemory::store(std::uint64_t address, std::size_t size, Word word) {
  Page* page = nullptr;
  for (std::size_t i = 0; i < size; ++i) {
    const std::size_t at = (address + i) % kPageSize;
    if (i == 0 || at == 0) page = &page_of(address + i);
    if ((page->uses[at] & kWritten) == 0) note(*page, address + i, kWritten);
    page->bytes[at] = static_cast<std::uint8_t>(word.bits >> 8 * i);
    page->marks[at] = word.marks;
  }
}

void ShadowMemory::mark(std::uint64_t address, Marks marks) {
  Page& page = page_of(address);
  for (std::uint64_t byte = address; byte < address + sizeof(std::uint32_t); ++byte) {
    note(page, byte, kMarked);
    page.marks[byte % kPageSize] = marks;
  }
}

std::size_t ShadowMemory::read_code(std::uint64_t address, std::span<std::uint8_t> bytes) {
  for (std::size_t done = 0; done < bytes.size();) {
    const Page* page = find(address + done);
    if (!page) return done;
    const std::size_t at = (address + done) % kPageSize;
    const std::size_t size = std::min(bytes.size() - done, kPageSize - at);
    std::memcpy(&bytes[done], &page->original[at], size);
    done += size;
  }
  return bytes.size();
}

std::uint32_t ShadowMemory::advance_of(std::uint64_t address) {
  const Page& page = page_of(address);
  std::uint32_t before = 0;
  std::uint32_t after = 0;
  std::memcpy(&before, &page.original[address % kPageSize], sizeof before);
  std::memcpy(&after, &page.bytes[address % kPageSize], sizeof after);
  return after - before;
}

std::vector<ShadowMemory::Change> ShadowMemory::changes() const {
  std::vector<Change> changes;
  for (const auto& [page, address] : written_) {
    const std::size_t at = address % kPageSize;
    if (page->bytes[at] != page->original[at])
      changes.push_back({address, page->marks[at], (page->uses[at] & kInput) != 0});
  }
  return changes;
}

std::vector<std::uint64_t> ShadowMemory::stored_times() const {
  std::vector<std::uint64_t> words;
  for (const auto& [page, address] : written_) {
    const std::size_t at = address % kPageSize;
    if (at % 4 == 0 && (page->uses[at] & kInput) && (page->marks[at] & kFromClock)) words.push_back(address);
  }
  return words;
}

std::vector<GuestSpan> ShadowMemory::inputs(bool with_marked) const {
  std::vector<GuestSpan> spans;
  for (const auto& [page, address] : used_) {
    const std::size_t at = address % kPageSize;
    if ((page->uses[at] & kInput) == 0 || (page->marks[at] != 0 && !with_marked)) continue;
    if (spans.empty() || spans.back().start.address + spans.back().size != address)
      spans.push_back({{address}, 0});
    ++spans.back().size;
  }
  std::ranges::sort(spans, {}, [](const GuestSpan& span) { return span.start.address; });
  return spans;
}

void ShadowMemory::rewind() {
  for (const auto& [page, address] : used_) {
    const std::size_t at = address % kPageSize;
    page->bytes[at] = page->original[at];
    page->marks[at] = page->uses[at] = 0;
  }
  used_.clear();
  written_.clear();
}

}  // namespace vgrid::rehearsal
