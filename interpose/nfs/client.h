// One mount of a remote file system on a host. It puts the client's parts together.
#pragma once

#include "interpose/nfs/file_reader.h"
#include "interpose/nfs/file_writer.h"
#include "interpose/nfs/node_cache.h"

namespace vgrid::nfs {

class Client : private NodeCache::Observer {
 public:
  enum class Kind {
    remote,
    /// The host is the only server, so it caches nothing, and closing a file does not wait for the disk.
    own,
    /// A guest serves it. Each write waits for that guest.
    fuse,
  };

  Client(HostContext& host, HostFiles& files, const std::filesystem::path& cache_folder,
         std::unique_ptr<Servers> servers, Kind kind);
  Client(const Client&) = delete;

  Kind kind() const { return kind_; }
  std::size_t server_count() const { return servers_->count(); }
  /// The cache has taken in the reply by the time that `answer` is called.
  void send(std::size_t server, Request request, Servers::Answer answer);

  void note_opened(Node& node);
  void note_written(Node& node, std::uint64_t offset, std::uint64_t size);
  /// Flushes the file. Then it tells the server of the locks that guests have given up, and with `may_close`
  /// that the last of them has closed it. `done` gets the errno of a failed write, or 0.
  void let_go(Node& node, bool may_close, std::function<void(int)> done);
  /// The same for all files that may have been closed unseen, as by a process's end.
  void let_go_of_closed();
  /// Those that are open, and that this process has written to, or any.
  std::vector<FileId> written_by(std::optional<pid_t> process);
  void unmount() { servers_->unmount(); }
  void crash();

 private:
  void invalidate(Node& node) override { reader.invalidate(node); }
  void shorten(Node& node, std::uint64_t size) override;
  void report_locks(Node& node, const Done& done);
  void close_if_unused(FileId id, const std::function<void(int)>& done);
  std::vector<Lock> locks_in_use(Node& node) const;

  std::unique_ptr<Servers> servers_;
  Kind kind_;
  std::set<FileId> open_;

 public:
  const CacheFolder folder;
  NodeCache nodes;
  FileReader reader;
  FileWriter writer;
  bool is_read_only = false;
};

}  // namespace vgrid::nfs
