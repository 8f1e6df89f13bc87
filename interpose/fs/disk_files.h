// The files on a host's disks: which disk each is on, the room that they take, and what reading, writing and
// syncing them waits for. It also takes back, after a crash, the data that had not reached its disk.
#pragma once

#include <deque>

#include "interpose/fs/inodes.h"
#include "interpose/fs/page_store.h"
#include "interpose/storage/journal.h"
#include "interpose/storage/page_cache.h"
#include "interpose/task/guest_path.h"
#include "interpose/task/host_context.h"
#include "interpose/task/process_table.h"

namespace vgrid {

struct DiskFile : CachedFile {
  InodeKey key;
  /// Counts the host's files, so that they have an order that is the same in every run.
  std::uint64_t number = 0;
  /// Kept up to date while it has unwritten pages.
  std::string path;
  /// The pages that count towards its disk's `size`, which are those that guests have added.
  PageSet owned;
  /// Even `fdatasync` must commit the journal.
  bool has_new_metadata = false;
  /// It has no name, and lasts only while it is open.
  bool is_orphan = false;
  /// For one that is mapped and can be written: a hash of each page that is not all zeros, as last seen.
  std::map<std::uint64_t, std::uint64_t> hashes;
};

class DiskFiles {
 public:
  using Wait = PageCache::Wait;

  /// `root` is where the worker finds the host's files.
  DiskFiles(HostContext& host, const ProcessTable& processes, const Inodes& inodes, PageStore& store,
            std::string root);
  DiskFiles(const DiskFiles&) = delete;

  /// Nothing for a path that is in memory, or on a host's root that has no `disk`.
  std::optional<std::size_t> disk_of(std::string_view path) const;
  /// Null for what is no regular file on a disk. The machine's programs and settings count as cached, until a
  /// guest `changes` them.
  DiskFile* find(int fd, const struct stat& status, bool changes);
  DiskFile* find(const GuestFile& file, bool changes) { return find(file.fd(), file.status(), changes); }
  DiskFile* find(const InodeKey& key);

  /// For how many of these bytes the disk has room.
  std::uint64_t room_for(DiskFile& file, std::uint64_t offset, std::uint64_t size);
  /// Call before the bytes are written.
  void write(DiskFile& file, const GuestFile& open, std::uint64_t offset, std::uint64_t size,
             const Wait& wait);
  /// For pages that have been changed through a mapping.
  void note_changed(DiskFile& file, Pages pages);
  void allocate(DiskFile& file, Pages pages);
  /// The file has lost these pages, which no crash will bring back.
  void discard(DiskFile& file, Pages pages);
  void shorten(DiskFile& file, std::uint64_t size);
  void sync(DiskFile& file, bool is_data_only, const Wait& wait);
  void sync_disk(std::size_t disk, const Wait& wait);
  /// Its last name has gone.
  void forget(const InodeKey& key);
  void note_renamed(const struct stat& status, const std::string& from, const std::string& to);
  /// The room that guests have taken.
  Bytes used(std::size_t disk);

  /// Call once all guests are dead.
  void crash();

  PageCache& cache() { return cache_; }
  Journal& journal(std::size_t disk) { return journals_.at(disk); }
  /// Follows no symbolic link, so it cannot leave the host's files.
  std::optional<Found> look_up(const std::string& path) const;
  StoredPage keep_page(const Fd& file, std::uint64_t page) { return store_.keep(file, page, root_ + "/tmp"); }
  const PageStore& store() const { return store_; }

 private:
  void keep_old_pages(DiskFile& file, const GuestFile& open, Pages pages);
  std::vector<DiskFile*> in_order();
  void forget_closed_orphans();
  void undo(DiskFile& file, const Loss& loss);

  HostContext& host_;
  const ProcessTable& processes_;
  const Inodes& inodes_;
  PageStore& store_;
  std::string root_;
  RandomStream random_;
  std::map<InodeKey, DiskFile> files_;
  std::uint64_t files_seen_ = 0;
  PageCache cache_;
  std::deque<Journal> journals_;
  /// In pages.
  std::vector<std::uint64_t> used_;
};

/// The path of one of the worker's descriptors, as its host knows it.
std::string path_of(int fd);
/// Opens the same file again. The descriptor is unset if its mode forbids that.
Fd reopen(int fd, int flags);

}  // namespace vgrid
