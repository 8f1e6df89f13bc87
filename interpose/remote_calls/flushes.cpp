// Syncing, closing and locking remote files. Each sends what has been written first, which is what lets the
// next host to open or lock a file see it.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "interpose/fs/file_arguments.h"
#include "interpose/remote_calls/handlers.h"
#include "interpose/task/thread.h"

namespace vgrid::nfs {
namespace {

/// After the kernel has done its part. Returns the errno of a failed write, or 0.
int let_go(RemoteCall& remote, Client& client, FileId id, bool may_close) {
  // The worker's own descriptors would keep the file in use.
  remote.call.return_files();
  return remote.once("let go", [&](const auto& done) {
    Node* node = client.nodes.find(id);
    node ? client.let_go(*node, may_close, done) : done(0);
  });
}

/// Nothing for one that unlocks, or that the kernel will refuse.
std::optional<Lock> lock_asked(Call& call) {
  if (call.number() == SYS_flock) {
    const int kind = call.integer(1) & ~LOCK_NB;
    return kind == LOCK_EX || kind == LOCK_SH ? std::optional(Lock{.is_exclusive = kind == LOCK_EX})
                                              : std::nullopt;
  }
  const FileLock lock = requested_lock(call);
  if (call.read<struct flock>(2).l_type == F_UNLCK || lock.first < 0 || lock.last < lock.first)
    return std::nullopt;
  return Lock{static_cast<std::uint64_t>(lock.first), std::min<std::uint64_t>(lock.last, INT64_MAX - 1) + 1,
              lock.is_exclusive};
}

RemoteCall::Result test_lock(RemoteCall& remote, const Remote& file, const Lock& lock) {
  const auto& conflict =
      remote.ask(*file.client, {.operation = Operation::test_lock, .file = file.node->id(), .locks = {lock}})
          .conflict;
  if (!conflict) return std::nullopt;
  // No process of this host holds it.
  const struct flock found {
    .l_type = static_cast<short>(conflict->is_exclusive ? F_WRLCK : F_RDLCK),
    .l_start = static_cast<off_t>(conflict->first),
    .l_len = static_cast<off_t>(conflict->end == INT64_MAX ? 0 : conflict->end - conflict->first), .l_pid = -1
  };
  remote.call.memory().write(remote.call.pointer<struct flock>(2), found);
  return Outcome::answer(0);
}

/// Returns whether the server has granted it to this host.
bool acquire(RemoteCall& remote, const Remote& file, const Lock& lock, bool waits) {
  Node& node = *file.node;
  if (!remote.claim) {
    remote.flush(file, false);
    node.claims.push_back(remote.claim = std::make_shared<Lock>(lock));
    node.locks.push_back(lock);
    file.client->note_opened(node);
  }
  remote.is_interruptible = waits;
  const Request request{
      .operation = Operation::lock, .file = node.id(), .flags = waits ? 0 : O_NONBLOCK, .locks = {lock}};
  while (remote.ask(*file.client, request).conflict) {
    if (!waits) return false;
    remote.forget_replies();
  }
  remote.is_interruptible = false;
  // As on Linux, a lock makes the client read all again.
  remote.once("invalidate", [&](const auto& done) {
    ++node.epoch;
    file.client->reader.invalidate(node);
    for (const Pages& run : node.mapped.within(Pages::from(0)))
      file.client->reader.fetch(node, run, remote.io);
    done(0);
  });
  return true;
}

}  // namespace

RemoteCall::Result sync_file(RemoteCall& remote) {
  const Remote file = remote.file_at(remote.call.integer(0));
  if (!file) return std::nullopt;
  remote.flush(file, true);
  return Outcome::answer(-std::exchange(file.node->error, 0));
}

// A process's files are closed before its parent learns that it has ended.
RemoteCall::Result sync_own_files(RemoteCall& remote) {
  const Call& call = remote.call;
  if (call.number() == SYS_msync && (call.integer(2) & MS_SYNC) == 0) return std::nullopt;
  const bool is_for_all = is_one_of(call, {SYS_sync, SYS_syncfs});
  for (const auto& client : remote.mounts.clients()) {
    const bool commits = call.number() != SYS_exit_group || client->kind() == Client::Kind::remote;
    for (const FileId id : client->written_by(is_for_all ? std::nullopt : std::optional(call.process().pid)))
      remote.flush({client.get(), client->nodes.find(id)}, commits);
  }
  return std::nullopt;
}

RemoteCall::Result close_file(RemoteCall& remote) {
  const Call& call = remote.call;
  if (call.number() == SYS_close_range) remote.mounts.expect_closed_files();
  const Remote file = call.number() == SYS_close_range
                          ? Remote()
                          : remote.file_at(call.integer(call.number() == SYS_close ? 0 : 1));
  if (!file || !file.node->is_regular()) return std::nullopt;
  return remote.afterwards([&remote, client = file.client, id = file.node->id()](long result) -> long {
    const int error = result < 0 ? 0 : let_go(remote, *client, id, true);
    return error != 0 && remote.call.number() == SYS_close ? -error : result;
  });
}

RemoteCall::Result lock_file(RemoteCall& remote) {
  Call& call = remote.call;
  const int command =
      call.number() == SYS_flock ? (call.integer(1) & LOCK_NB ? F_SETLK : F_SETLKW) : call.integer(1);
  const bool waits = command == F_SETLKW || command == F_OFD_SETLKW;
  const bool tests = command == F_GETLK || command == F_OFD_GETLK;
  if (!waits && !tests && command != F_SETLK && command != F_OFD_SETLK) return std::nullopt;
  const Remote file = remote.file_at(call.integer(0));
  if (!file || !file.node->is_regular() || file.client->kind() == Client::Kind::fuse) return std::nullopt;
  const std::optional<Lock> lock = lock_asked(call);
  if (tests) return lock ? test_lock(remote, file, *lock) : std::nullopt;
  if (lock && !acquire(remote, file, *lock, waits)) return Outcome::fail(EAGAIN);
  return remote.afterwards([&remote, client = file.client, id = file.node->id()](long result) {
    // A lock may replace a stronger one, and the kernel may have refused it.
    remote.claim.reset();
    let_go(remote, *client, id, false);
    return result;
  });
}

}  // namespace vgrid::nfs
