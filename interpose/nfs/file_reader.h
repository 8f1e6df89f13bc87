// Brings the data of remote files into a client's copies, with the read-ahead of Linux.
#pragma once

#include "interpose/nfs/cache_folder.h"

namespace vgrid::nfs {

class FileReader : private Disks {
 public:
  using Wait = PageCache::Wait;

  FileReader(HostContext& host, Servers& servers, const CacheFolder& folder);
  FileReader(const FileReader&) = delete;

  /// Goes through the pages as a reader does, until `wait` must wait. Returns the page to go on from after
  /// that.
  std::uint64_t read(Node& node, Pages pages, const Wait& wait);
  /// Brings in just these pages.
  void fetch(Node& node, Pages pages, const Wait& wait);
  void evict(Node& node, Pages pages) { cache_.evict(node, pages); }
  /// A guest has written these bytes.
  void note_written(Node& node, std::uint64_t offset, std::uint64_t size);
  /// Drops all its pages, and wakes those who wait for any.
  void invalidate(Node& node);

  /// Is called before and after pages are filled in.
  std::function<void(Node&, Pages, bool are_filled)> on_filling;

 private:
  std::unique_ptr<Access> access(std::size_t, const DiskRequest& request,
                                 std::function<void(bool)> done) override;
  void fill(Node& node, std::uint64_t offset, const ByteRope& data);
  void read_ahead(Node& node, Pages window, std::uint64_t mark);
  void begin_reading(Node& node, Pages wanted, std::uint64_t largest);

  Servers& servers_;
  const CacheFolder& folder_;
  PageCache cache_;
};

}  // namespace vgrid::nfs
