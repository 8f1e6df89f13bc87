#include "interpose/storage/page_cache.h"

#include <algorithm>

namespace vgrid {
namespace {

/// The pages that age together.
constexpr std::uint64_t kChunk = 64;
constexpr Duration kDirtyExpiry = 30s;
constexpr Duration kFlushPeriod = 5s;

}  // namespace

void PageCache::read(CachedFile& file, Pages pages, const Wait& wait) {
  constexpr std::uint64_t kReadAhead = 32;
  constexpr std::uint64_t kTrail = 8;
  // Several readers may be at different places. Each leaves a trail of cached pages.
  const bool goes_on =
      pages.first > 0 && (file.end_of_last_read - pages.first <= 1 ||
                          (pages.first >= kTrail && file.cached.has({pages.first - kTrail, pages.first})));
  const bool seeks = !goes_on || !file.reads_ahead;
  file.end_of_last_read = pages.end;
  fetch(file, pages, wait, seeks);
  if (file.reads_ahead && (goes_on || pages.first == 0) &&
      !file.cached.has({pages.end, pages.end + kReadAhead}))
    fetch(file, {pages.end, pages.end + 2 * kReadAhead}, nullptr, seeks);
}

void PageCache::fetch(CachedFile& file, Pages pages, const Wait& wait, bool seeks) {
  for (const Pages& stored : file.data.within(pages)) {
    for (const Pages& run : file.cached.missing(stored)) {
      cached_ += file.cached.add(run);
      file.requests.push_back({.read = run});
      submit(file, {false, {run.count() * Pages::kSize}, seeks, &file, run.first * Pages::kSize});
    }
    note_use(file, stored);
  }
  for (CachedFile::Request& request : file.requests) {
    if (request.read.overlaps(pages)) request.waiters.add(wait);
  }
  make_room();
}

void PageCache::insert(CachedFile& file, Pages pages) {
  cached_ += file.cached.add(pages);
  note_use(file, pages);
  make_room();
}

void PageCache::read_directly(CachedFile& file, Bytes size, const Wait& wait) {
  file.requests.emplace_back().waiters.add(wait);
  submit(file, {false, size});
}

void PageCache::write(CachedFile& file, Pages pages, const Wait& wait) {
  if (file.place == 0) {
    file.dirtied = events_.now();
    flushers_[file.disk].line[file.place = ++places_given_] = &file;
  }
  file.data.add(pages);
  cached_ += file.cached.add(pages);
  unwritten_ += file.dirty.pages.add(pages);
  note_use(file, pages);
  make_room();
  for (const auto& [disk, flusher] : flushers_) flush(disk, true);
  await_expiry();
  if (has_too_many_unwritten()) throttled_.add(wait);
}

void PageCache::write_back(CachedFile& file, Pages pages, const Wait& wait, bool always) {
  if (always || !file.dirty.pages.within(pages, 1).empty()) begin_write(file, pages, UINT64_MAX, true);
  for (CachedFile::Request& request : file.requests) {
    if (request.writes && (always || !request.written.pages.within(pages, 1).empty()))
      request.waiters.add(wait);
  }
}

CachedFile::Request& PageCache::begin_write(CachedFile& file, Pages pages, std::uint64_t most, bool seeks) {
  CachedFile::Request& request = file.requests.emplace_back();
  request.writes = true;
  request.written = file.dirty.take(pages, most);
  request.written.chance = 0.5;
  leave_line_if_clean(file);
  submit(file, {true, {request.written.pages.count() * Pages::kSize}, seeks});
  return request;
}

// For the file's last request.
void PageCache::submit(CachedFile& file, const DiskRequest& request) {
  const auto place = std::prev(file.requests.end());
  place->access = disks_.access(file.disk, request,
                                [this, &file, place](bool has_failed) { finish(file, place, has_failed); });
}

void PageCache::finish(CachedFile& file, std::list<CachedFile::Request>::iterator place, bool has_failed) {
  CachedFile::Request request = std::move(*place);
  file.requests.erase(place);
  unwritten_ -= request.written.pages.count();
  if (has_failed) evict(file, request.read);
  file.has_error = file.has_error || (has_failed && request.writes);
  request.waiters.release(has_failed);
  if (!has_too_many_unwritten()) throttled_.release(false);
  if (!request.is_background) return;
  flushers_[file.disk].is_busy = false;
  flush(file.disk, false);
  make_room();
}

void PageCache::leave_line_if_clean(CachedFile& file) {
  if (file.place != 0 && file.dirty.pages.count() == 0)
    flushers_[file.disk].line.erase(std::exchange(file.place, 0));
}

void PageCache::flush(std::size_t disk, bool seeks) {
  constexpr std::uint64_t kBatch = 1024;
  Flusher& flusher = flushers_[disk];
  if (flusher.is_busy || flusher.line.empty()) return;
  CachedFile& file = *flusher.line.begin()->second;
  if (unwritten_ <= capacity_ / 10 && file.dirtied > expired_) return;
  flusher.is_busy = true;
  begin_write(file, Pages::from(0), kBatch, seeks).is_background = true;
}

void PageCache::await_expiry() {
  const auto has_line = [](const auto& entry) { return !entry.second.line.empty(); };
  if (flusher_.pending() || std::ranges::none_of(flushers_, has_line)) return;
  flusher_.set(later(events_.now(), kFlushPeriod), [this] {
    expired_ = events_.now() - kDirtyExpiry;
    for (const auto& [disk, flusher] : flushers_) flush(disk, true);
    await_expiry();
  });
}

void PageCache::note_use(CachedFile& file, Pages pages) {
  for (std::uint64_t chunk = pages.first / kChunk; chunk * kChunk < pages.end; ++chunk) {
    const auto [known, is_new] = file.chunks.try_emplace(chunk);
    if (is_new) known->second = chunks_.emplace(chunks_.end(), &file, chunk);
    chunks_.splice(chunks_.end(), chunks_, known->second);
  }
}

void PageCache::make_room() {
  for (auto next = chunks_.begin(); next != chunks_.end() && cached_ > std::max(capacity_, unwritten_);) {
    const auto [file, chunk] = *next;
    const Pages pages{chunk * kChunk, (chunk + 1) * kChunk};
    evict(*file, pages);
    const bool is_empty = file->cached.within(pages, 1).empty();
    if (is_empty) file->chunks.erase(chunk);
    next = is_empty ? chunks_.erase(next) : std::next(next);
  }
}

void PageCache::evict(CachedFile& file, Pages pages) {
  for (const Pages& clean : file.dirty.pages.missing(pages)) cached_ -= file.cached.remove(clean);
}

void PageCache::discard(CachedFile& file, Pages pages) {
  file.data.remove(pages);
  cached_ -= file.cached.remove(pages);
  unwritten_ -= file.dirty.drop(pages);
  for (CachedFile::Request& request : file.requests) unwritten_ -= request.written.drop(pages);
  leave_line_if_clean(file);
  if (!has_too_many_unwritten()) throttled_.release(false);
}

void PageCache::discard_dirty(CachedFile& file) {
  unwritten_ -= std::exchange(file.dirty, {}).pages.count();
  leave_line_if_clean(file);
}

void PageCache::forget(CachedFile& file) {
  cached_ -= std::exchange(file.cached, {}).count();
  discard_dirty(file);
  for (const auto& [chunk, place] : std::exchange(file.chunks, {})) chunks_.erase(place);
  while (!file.requests.empty()) finish(file, file.requests.begin(), false);
  if (!has_too_many_unwritten()) throttled_.release(false);
}

}  // namespace vgrid
