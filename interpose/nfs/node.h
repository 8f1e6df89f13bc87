// What a client knows of one file or folder of a remote file system.
#pragma once

#include <set>

#include "interpose/nfs/protocol.h"
#include "interpose/storage/page_cache.h"
#include "interpose/task/inode_key.h"

namespace vgrid::nfs {

using Done = std::function<void()>;

struct Node : CachedFile {
  struct Entry {
    /// Null if the server has said that there is no such name.
    Node* node = nullptr;
    /// The folder's `epoch` when the server last confirmed it.
    std::uint64_t epoch = 0;
  };

  FileId id() const { return attributes.id; }
  bool is_folder() const { return S_ISDIR(attributes.mode); }
  bool is_regular() const { return S_ISREG(attributes.mode); }
  /// As the client's guests see it.
  std::uint64_t size() const { return std::max(attributes.size, written_end); }

  Attributes attributes;
  /// Of its copy in the CacheFolder.
  InodeKey key{};
  /// Until when the attributes are believed. The time doubles while they stay the same.
  Instant expires{};
  Duration lifetime{};
  /// Grows whenever what is cached of its content is found to be stale.
  std::uint64_t epoch = 1;
  /// How many entries lead to it.
  int names = 0;

  // For a folder.
  std::map<std::string, Entry> entries;
  /// The `epoch` in which `entries` were complete.
  std::uint64_t listed = 0;
  Node* parent = nullptr;
  std::string name;

  // For a regular file. Linux's client writes just the bytes that have changed, so these two sets count
  // bytes.
  PageSet unsent;
  PageSet unanswered;
  /// The end of what has been written here, until the first server knows of it.
  std::uint64_t written_end = 0;
  /// The servers that have data which they were not yet asked to put on their disks.
  std::set<std::size_t> uncommitted;
  bool must_tell_first_server = false;
  bool must_commit = false;
  /// The requests that a flush waits for, other than writes.
  int awaited = 0;
  std::vector<Done> after_flush;
  /// The errno of a write that has failed, until a guest is told.
  int error = 0;
  /// The pages at which a reader sets off the next read-ahead, each with the window that it belongs to.
  std::map<std::uint64_t, Pages> marks;
  /// The pages that have been mapped, and those that can be written that way, with the hashes that they had
  /// last.
  PageSet mapped;
  PageSet mapped_for_writing;
  std::map<std::uint64_t, std::uint64_t> hashes;
  /// The processes that have written to it since it was opened.
  std::set<pid_t> writers;
  /// The server has been told of an `open`, and of no `close` since.
  bool is_open = false;
  /// No less than the server has granted to this host.
  std::vector<Lock> locks;
  /// Those that a call has asked for, but that the kernel does not show yet.
  std::vector<std::weak_ptr<Lock>> claims;
};

}  // namespace vgrid::nfs
