// Opening, making, moving, removing and listing the entries of remote folders. The server makes each change,
// and its reply makes the same one in the cache.
#include <linux/openat2.h>
#include <sys/syscall.h>

#include <cstdio>

#include "interpose/remote_calls/handlers.h"
#include "interpose/remote_calls/path_walk.h"

namespace vgrid::nfs {
namespace {

/// For a last name that the request itself looks up.
const Walk kToParent{false, true, [](const Remote&, const std::string&) {}};
const Walk kToEntry{false, true};

Request request_at(RemoteCall& remote, Operation operation, const Place& place) {
  return {
      .operation = operation, .file = place.folder.node->id(), .name = place.name, .caller = remote.caller()};
}

RemoteCall::Result make_change(RemoteCall& remote, Client& client, const Request& request) {
  return remote.then([&remote, &client, request] {
    remote.ask(client, request);
    return Outcome::answer(0);
  });
}

FileId id_if_in_use(const Remote& file) {
  return file && file.client->folder.is_in_use(*file.node) ? file.node->id() : 0;
}

open_how how_to_open(const Call& call) {
  if (call.number() == SYS_openat2) return call.read<open_how>(2);
  if (call.number() == SYS_creat) return {O_CREAT | O_WRONLY | O_TRUNC, call.word(1)};
  const std::size_t first = call.number() == SYS_open ? 1 : 2;
  return {static_cast<unsigned>(call.integer(first)), call.word(first + 1)};
}

// The kernel would refuse to open what is there already, or what its new mode does not allow.
Outcome open_new_file(RemoteCall& remote, const Place& place, int flags) {
  Client& client = *place.file.client;
  // NFS keeps the proof of an exclusive creation in the file's times, so the client must then set them.
  if ((flags & O_EXCL) && client.kind() == Client::Kind::remote) {
    remote.ask(client, {.operation = Operation::set_attributes,
                        .file = place.file.node->id(),
                        .settings = {.accessed = Settings::kNow, .modified = Settings::kNow}});
  }
  const Fd file = client.folder.open_as_guest(*place.file.node, place.found->fd,
                                              flags & ~(O_CREAT | O_EXCL | O_TRUNC | O_NOFOLLOW));
  client.note_opened(*place.file.node);
  return Outcome::answer(remote.call.give(file, flags & O_CLOEXEC));
}

}  // namespace

RemoteCall::Result open_file(RemoteCall& remote) {
  const Call& call = remote.call;
  const open_how how = how_to_open(call);
  const auto flags = static_cast<int>(how.flags);
  const bool creates = (flags & (O_CREAT | O_PATH | O_DIRECTORY)) == O_CREAT;
  const bool relative = call.number() == SYS_openat || call.number() == SYS_openat2;
  const Reply* opened = nullptr;
  const auto open = [&](const Remote& folder, const std::string& name) {
    const Node::Entry* known = folder.client->nodes.fresh_entry(*folder.node, name);
    const bool is_no_file = known && (!known->node || !known->node->is_regular());
    if ((flags & (O_PATH | O_DIRECTORY)) || (is_no_file && !creates)) return look_up(remote, folder, name);
    Request request{.operation = Operation::open,
                    .file = folder.node->id(),
                    .name = name,
                    .flags = flags,
                    .caller = remote.caller()};
    request.settings.mode = S_IFREG | (how.mode & ALLPERMS & ~remote.umask());
    opened = &remote.ask_without_failing(*folder.client, request);
    if (opened->error != 0) throw CallError{opened->error};
  };
  const PathArgument path = PathArgument::at(call, relative ? 1 : 0, relative);
  if (creates && path.path.ends_with('/')) return std::nullopt;
  const Place place =
      walk(remote, path, {(flags & O_NOFOLLOW) == 0 && !(creates && (flags & O_EXCL)), creates, open});
  // Another thread has moved the file meanwhile, and the kernel must not make one that the server lacks.
  if (creates && place.folder && !place.file) {
    remote.forget_replies();
    return open_file(remote);
  }
  if (!place.file || (flags & O_PATH)) return std::nullopt;
  if ((flags & O_TMPFILE) == O_TMPFILE) return Outcome::fail(EOPNOTSUPP);
  Node& node = *place.file.node;
  if (opened && opened->is_new && opened->file->id == node.id()) return open_new_file(remote, place, flags);
  // This is what close-to-open consistency means: an open always asks the server.
  if (!opened || opened->file->id != node.id()) {
    Request request{.operation = Operation::get_attributes, .file = node.id()};
    if (node.is_regular() && (flags & O_TRUNC))
      request = {.operation = Operation::set_attributes,
                 .file = node.id(),
                 .settings = {.size = 0},
                 .caller = remote.caller()};
    remote.ask(*place.file.client, request);
  }
  if (node.is_regular()) place.file.client->note_opened(node);
  return std::nullopt;
}

RemoteCall::Result make_entry(RemoteCall& remote) {
  const Call& call = remote.call;
  const int number = call.number();
  const bool relative = number == SYS_mkdirat || number == SYS_mknodat || number == SYS_symlinkat;
  const bool is_link = number == SYS_symlink || number == SYS_symlinkat;
  const std::size_t index = (relative ? 1 : 0) + (is_link ? 1 : 0);
  const Place place = walk(remote, PathArgument::at(call, index, relative), kToParent);
  if (!place.folder) return std::nullopt;
  if (const auto* known = place.folder.client->nodes.fresh_entry(*place.folder.node, place.name);
      known && known->node)
    return Outcome::fail(EEXIST);
  Request request = request_at(remote, Operation::make, place);
  mode_t mode = call.integer(index + 1) & ~remote.umask();
  if (is_link) {
    mode = S_IFLNK | ACCESSPERMS;
    request.other_name = call.memory().read_path(call.pointer<char>(0));
    if (request.other_name.empty()) return Outcome::fail(ENOENT);
  } else if (number == SYS_mkdir || number == SYS_mkdirat) {
    mode = S_IFDIR | (mode & (ACCESSPERMS | S_ISVTX));
  } else if ((mode & S_IFMT) == 0) {
    mode |= S_IFREG;
  } else if (!S_ISREG(mode) && !S_ISFIFO(mode) && !S_ISSOCK(mode)) {
    return Outcome::fail(EPERM);
  }
  request.settings.mode = mode;
  return make_change(remote, *place.folder.client, request);
}

RemoteCall::Result remove_entry(RemoteCall& remote) {
  const Call& call = remote.call;
  const bool relative = call.number() == SYS_unlinkat;
  const Place place = walk(remote, PathArgument::at(call, relative ? 1 : 0, relative), kToEntry);
  if (!place.folder || !place.file) return std::nullopt;
  if (place.must_be_folder && !place.file.node->is_folder()) return Outcome::fail(ENOTDIR);
  Request request = request_at(remote, Operation::remove, place);
  request.flags =
      call.number() == SYS_rmdir || (relative && (call.integer(2) & AT_REMOVEDIR)) ? O_DIRECTORY : 0;
  request.kept = id_if_in_use(place.file);
  return make_change(remote, *place.folder.client, request);
}

RemoteCall::Result link_entry(RemoteCall& remote) {
  const Call& call = remote.call;
  const bool relative = call.number() == SYS_linkat;
  const Place from = walk(remote, PathArgument::at(call, relative ? 1 : 0, relative),
                          {relative && (call.integer(4) & AT_SYMLINK_FOLLOW)});
  const Place to = walk(remote, PathArgument::at(call, relative ? 3 : 1, relative), kToParent);
  if (!to.folder || !from.found) return std::nullopt;
  if (from.file.client != to.folder.client) return Outcome::fail(EXDEV);
  Request request = request_at(remote, Operation::link, to);
  request.other = from.file.node->id();
  return make_change(remote, *to.folder.client, request);
}

RemoteCall::Result rename_entry(RemoteCall& remote) {
  const Call& call = remote.call;
  const bool relative = call.number() != SYS_rename;
  const Place from = walk(remote, PathArgument::at(call, relative ? 1 : 0, relative), kToEntry);
  const Place to = walk(remote, PathArgument::at(call, relative ? 3 : 1, relative), kToEntry);
  if ((!from.folder && !to.folder) || !from.found || !to.is_reached) return std::nullopt;
  if (from.folder.client != to.folder.client) return Outcome::fail(EXDEV);
  // NFS has none of renameat2's flags.
  if (const int flags = call.number() == SYS_renameat2 ? call.integer(4) : 0)
    return Outcome::fail((flags & RENAME_NOREPLACE) && to.file ? EEXIST : EINVAL);
  if ((from.must_be_folder || to.must_be_folder) && !from.file.node->is_folder())
    return Outcome::fail(ENOTDIR);
  Request request = request_at(remote, Operation::rename, from);
  request.other = to.folder.node->id();
  request.other_name = to.name;
  request.kept = id_if_in_use(to.file);
  remote.flush(from.file, false);
  return make_change(remote, *from.folder.client, request);
}

RemoteCall::Result list_folder(RemoteCall& remote) {
  const Remote folder = remote.file_at(remote.call.integer(0));
  if (!folder || !folder.node->is_folder() ||
      lseek(remote.call.file(remote.call.integer(0)).fd(), 0, SEEK_CUR) != 0 ||
      folder.node->listed == folder.node->epoch)
    return std::nullopt;
  if (remote.epoch == 0) remote.epoch = folder.node->epoch;
  Request request{Operation::list, folder.node->id()};
  for (const Reply* reply = nullptr; !reply || reply->has_more;) {
    if (reply) request.name = reply->entries.back().first;
    reply = &remote.ask(*folder.client, request);
  }
  if (folder.client->kind() != Client::Kind::fuse) folder.node->listed = remote.epoch;
  return std::nullopt;
}

}  // namespace vgrid::nfs
