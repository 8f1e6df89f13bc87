// A host's page cache: which pages of its files are in memory, and when they are read and written back.
//
// It holds no data, as the machine's kernel has that. Its limits and periods are Linux's defaults.
#pragma once

#include <list>

#include "core/event_queue.h"
#include "interpose/storage/disks.h"
#include "interpose/storage/unwritten.h"

namespace vgrid {

struct CachedFile {
  struct Request {
    Pages read;
    /// Empty for a read.
    Unwritten written;
    bool writes = false;
    bool is_background = false;
    IoWaiters waiters;
    std::unique_ptr<Disks::Access> access;
  };
  using ChunkList = std::list<std::pair<CachedFile*, std::uint64_t>>;

  std::size_t disk = 0;
  /// The pages that are no holes.
  PageSet data;
  /// These include the pages that are still being read.
  PageSet cached;
  Unwritten dirty;
  Instant dirtied{};
  /// Its place in the line for write-back, if it has dirty pages.
  std::uint64_t place = 0;
  /// The oldest first.
  std::list<Request> requests;
  std::map<std::uint64_t, ChunkList::iterator> chunks;
  std::uint64_t end_of_last_read = 0;
  bool reads_ahead = true;
  /// A write has failed, and no sync has said so yet.
  bool has_error = false;
};

class PageCache {
 public:
  using Wait = std::shared_ptr<IoWait>;

  PageCache(EventQueue& events, Owner owner, Disks& disks, Bytes memory)
      : events_(events), disks_(disks), capacity_(memory.count / Pages::kSize), flusher_(events, owner) {}

  /// As a program reads, so with read-ahead.
  void read(CachedFile& file, Pages pages, const Wait& wait);
  /// Brings in just these pages.
  void fetch(CachedFile& file, Pages pages, const Wait& wait, bool seeks = true);
  /// The pages are in memory with no request, and someone else sees to writing them.
  void insert(CachedFile& file, Pages pages);
  void read_directly(CachedFile& file, Bytes size, const Wait& wait);
  /// The writer waits while the host has too many dirty pages.
  void write(CachedFile& file, Pages pages, const Wait& wait);
  /// `wait` also waits for the file's earlier writes. With `always`, the disk gets a request even if no page
  /// is dirty, as it must empty its own cache.
  void write_back(CachedFile& file, Pages pages, const Wait& wait, bool always = false);

  /// Drops those of the pages that are clean.
  void evict(CachedFile& file, Pages pages);
  /// The file no longer has these pages.
  void discard(CachedFile& file, Pages pages);
  /// Its dirty pages will never be written.
  void discard_dirty(CachedFile& file);
  /// Drops all its pages and requests. Call this before the file is destroyed.
  void forget(CachedFile& file);

 private:
  void note_use(CachedFile& file, Pages pages);
  void make_room();
  CachedFile::Request& begin_write(CachedFile& file, Pages pages, std::uint64_t most, bool seeks);
  void submit(CachedFile& file, const DiskRequest& request);
  void finish(CachedFile& file, std::list<CachedFile::Request>::iterator place, bool has_failed);
  void leave_line_if_clean(CachedFile& file);
  void flush(std::size_t disk, bool seeks);
  void await_expiry();
  bool has_too_many_unwritten() const { return unwritten_ > capacity_ * 7 / 40; }

  struct Flusher {
    /// The dirty files, by their places.
    std::map<std::uint64_t, CachedFile*> line;
    bool is_busy = false;
  };

  EventQueue& events_;
  Disks& disks_;
  std::uint64_t capacity_;
  std::uint64_t cached_ = 0;
  /// Dirty, or being written.
  std::uint64_t unwritten_ = 0;
  /// The least recently used first.
  CachedFile::ChunkList chunks_;
  std::map<std::size_t, Flusher> flushers_;
  std::uint64_t places_given_ = 0;
  Timer flusher_;
  /// Files that were dirty at this time are due to be written.
  Instant expired_ = Instant::min();
  IoWaiters throttled_;
};

}  // namespace vgrid
