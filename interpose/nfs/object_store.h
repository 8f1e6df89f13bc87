// The data that one server holds of a file system: a file of the machine for each, and the time that the
// server's page cache and disk take over it.
#pragma once

#include <filesystem>

#include "core/fd.h"
#include "interpose/nfs/protocol.h"
#include "interpose/storage/journal.h"
#include "interpose/storage/page_cache.h"
#include "interpose/task/host_context.h"

namespace vgrid::nfs {

class ObjectStore {
 public:
  using Wait = PageCache::Wait;

  ObjectStore(HostContext& host, const FileSystemFacts& facts);
  ObjectStore(const ObjectStore&) = delete;

  /// The file starts with the content of `source`, which stays as it is.
  void add(FileId file, const std::filesystem::path& source, std::uint64_t size);

  /// Brings the bytes into the page cache.
  void begin_read(FileId file, std::uint64_t offset, std::uint64_t size, const Wait& wait);
  /// Zeros stand for what the file lacks.
  ByteRope read(FileId file, std::uint64_t offset, std::uint64_t size) const;
  /// Returns an errno, or 0.
  int write(FileId file, std::uint64_t offset, const ByteRope& data, const Wait& wait);
  void commit(FileId file, const Wait& wait);
  void shorten(FileId file, std::uint64_t size);
  /// Enters a change of names or attributes into the journal. Without a `wait`, it is written later.
  void note_change(const Wait& wait);
  /// Empties the page cache.
  void crash();
  /// Writes a copy of a file, with its holes.
  void copy(FileId file, std::uint64_t size, const std::filesystem::path& target) const;

  Bytes capacity() const;
  Bytes used() const { return {used_ * Pages::kSize}; }

 private:
  struct Object : CachedFile {
    /// Where its content is until it first changes.
    std::filesystem::path source;
    /// The pages that count towards the disk's `size`.
    PageSet owned;
  };

  Object& at(FileId file);
  std::filesystem::path path_of(FileId file) const { return folder_ / std::to_string(file); }
  Fd open_to_read(FileId file) const;
  Fd open_to_write(FileId file);

  std::filesystem::path folder_;
  /// Nothing if the server has no disk there, so that all is free.
  std::optional<std::size_t> disk_;
  std::optional<Bytes> size_;
  RandomStream random_;
  std::map<FileId, Object> objects_;
  PageCache cache_;
  Journal journal_;
  /// In pages.
  std::uint64_t used_ = 0;
};

}  // namespace vgrid::nfs
