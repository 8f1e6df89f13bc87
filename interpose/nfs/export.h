// One server's part of a shared file system. It carries requests out, and answers once its disk allows.
//
// What it has answered survives its crash. On NFS, clients bring that about by sending their writes again and
// reclaiming their locks.
#pragma once

#include <list>
#include <set>

#include "core/series.h"
#include "interpose/nfs/channel.h"
#include "interpose/nfs/lock_table.h"
#include "interpose/nfs/name_tree.h"
#include "interpose/nfs/object_store.h"

namespace vgrid::nfs {

class Export {
 public:
  /// Is given a function that makes the reply, so that a read has the data of the moment at which it leaves.
  using Answer = std::function<void(std::function<Reply()>)>;

  Export(HostContext& host, const FileSystemFacts& facts);
  Export(const Export&) = delete;

  /// Whether the client is the only server itself, whose guests then pay only for what a local disk would
  /// cost.
  bool is_local(HostId client) const { return client == host_.facts().id && facts_.servers.size() == 1; }
  void serve(const Envelope& envelope, const Request& request, Answer answer);
  /// The client has not been heard of for the time of its lease, and loses its locks.
  void expire(HostId client);
  void crash();

  const FileSystemFacts& facts() const { return facts_; }
  /// The quantities are those of a disk.
  Spans history() const;
  /// Writes a copy of all folders and files.
  void copy_to(const std::filesystem::path& target, FileId folder = kRootId) const;

 private:
  struct Session {
    std::uint32_t boot = 0;
    /// To changes that must not be made twice, by the numbers of their requests.
    std::map<std::uint64_t, Reply> replies;
    /// It may still believe that it has locks on these.
    std::set<FileId> lost_locks;
  };

  void take_in(const std::filesystem::path& source, FileId folder);
  Session& session_of(const Envelope& envelope);
  Reply carry_out(const Envelope& envelope, const Request& request, const ObjectStore::Wait& wait);
  Reply transfer(HostId client, const Request& request, const ObjectStore::Wait& wait);
  Reply lock(HostId client, const Request& request);
  Reply ask_names(HostId client, const Request& request) {
    return names_.serve(request, {client, host_.date()});
  }
  void tell_waiters(FileId file);
  Series::Levels levels() const;

  HostContext& host_;
  const FileSystemFacts& facts_;
  NameTree names_;
  LockTable locks_;
  ObjectStore objects_;
  std::map<HostId, Session> sessions_;
  /// The requests that wait for the disk.
  std::list<ObjectStore::Wait> in_progress_;
  /// Those who are to try for a lock again.
  std::map<FileId, std::vector<Answer>> awaiting_unlock_;
  Series history_;
};

}  // namespace vgrid::nfs
