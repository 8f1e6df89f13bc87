// Sends what guests have written into a client's copies of remote files. As on Linux, that happens at a
// flush, after 30 s, or when a tenth of the memory is dirty.
#pragma once

#include "interpose/nfs/cache_folder.h"

namespace vgrid::nfs {

class FileWriter {
 public:
  /// Sends a request, and brings the cached attributes up to date before it answers.
  using Send = std::function<void(std::size_t server, Request, Servers::Answer)>;

  FileWriter(HostContext& host, std::size_t servers, Send send, const CacheFolder& folder);
  FileWriter(const FileWriter&) = delete;

  void note_written(Node& node, std::uint64_t offset, std::uint64_t size);
  /// Calls `done` once a writer may go on, which may be at once.
  void throttle(const Done& done);
  /// Calls `done` once the servers have all of it, which may be at once. With `commits`, their disks must.
  void flush(Node& node, bool commits, Done done);
  /// Drops what has not been sent from `size` on.
  void shorten(Node& node, std::uint64_t size);
  /// Loses all that has not been sent.
  void crash(std::map<FileId, Node>& nodes);

  /// Finds the pages that have been written through a mapping, or with `are_known` takes them as they are.
  void compare_mapped(Node& node, Pages pages, bool are_known);

 private:
  void flush_all();
  void advance();
  bool send_next(Node& node);
  void end_flush(Node& node);
  void await(Node& node, std::size_t server, Request request);

  HostContext& host_;
  std::size_t servers_;
  Send send_;
  const CacheFolder& folder_;
  std::map<FileId, Node*> dirty_;
  std::map<FileId, Node*> flushing_;
  /// In bytes: what is unsent or unanswered.
  std::uint64_t unwritten_ = 0;
  std::size_t writes_ = 0;
  std::vector<Done> throttled_;
  Timer expiry_;
};

}  // namespace vgrid::nfs
