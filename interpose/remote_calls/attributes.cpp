// Asking for the attributes of remote files, and setting them.
#include <linux/falloc.h>
#include <linux/magic.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include <climits>

#include "interpose/fs/file_arguments.h"
#include "interpose/remote_calls/handlers.h"
#include "interpose/remote_calls/path_walk.h"
#include "interpose/trace/time_formats.h"

namespace vgrid::nfs {
namespace {

std::optional<Duration> time_to_set(const timespec& asked) {
  if (asked.tv_nsec == UTIME_OMIT) return std::nullopt;
  if (asked.tv_nsec == UTIME_NOW) return Settings::kNow;
  const auto date = asked.tv_nsec >= 0 && Duration(asked.tv_nsec) < 1s ? to_date(asked) : std::nullopt;
  if (!date) throw CallError{EINVAL};
  return date;
}

std::optional<id_t> id_to_set(int id) { return id == -1 ? std::nullopt : std::optional<id_t>(id); }

std::uint64_t size_to_set(std::uint64_t size) {
  // ext4, which holds the client's copy on most machines, has no larger files.
  constexpr std::uint64_t kLargestFile = (1ULL << 44) - Pages::kSize;
  if (size > kLargestFile) throw CallError{size > INT64_MAX ? EINVAL : EFBIG};
  return size;
}

Settings settings_asked(const Call& call, std::size_t first, const Node& node) {
  if (is_one_of(call, {SYS_chmod, SYS_fchmod, SYS_fchmodat})) return {.mode = call.integer(first)};
  if (is_one_of(call, {SYS_truncate, SYS_ftruncate})) return {.size = size_to_set(call.word(first))};
  if (is_one_of(call, {SYS_chown, SYS_lchown, SYS_fchown, SYS_fchownat}))
    return {.user = id_to_set(call.integer(first)), .group = id_to_set(call.integer(first + 1))};
  if (call.number() == SYS_fallocate) {
    if (call.integer(1) != 0) throw CallError{EOPNOTSUPP};
    return {.size =
                std::max(node.size(), size_to_set(size_to_set(call.word(2)) + size_to_set(call.word(3))))};
  }
  const auto times = times_asked(call, first);
  return {.accessed = time_to_set(times[0]), .modified = time_to_set(times[1])};
}

}  // namespace

RemoteCall::Result find_path(RemoteCall& remote) {
  const Call& call = remote.call;
  const bool relative = is_one_of(call, {SYS_faccessat, SYS_faccessat2, SYS_readlinkat});
  const std::size_t index = relative || call.number() == SYS_inotify_add_watch ? 1 : 0;
  const Place place = walk(remote, PathArgument::at(call, index, relative),
                           {!is_one_of(call, {SYS_readlink, SYS_readlinkat, SYS_lgetxattr})});
  if (place.file && place.file.node->id() == kRootId) remote.refresh(place.file);
  return std::nullopt;
}

RemoteCall::Result get_attributes(RemoteCall& remote) {
  Call& call = remote.call;
  const bool relative = is_one_of(call, {SYS_newfstatat, SYS_statx});
  const int flags = relative ? call.integer(call.number() == SYS_statx ? 2 : 3) : 0;
  const PathArgument path = call.number() == SYS_fstat ? PathArgument{call.integer(0), ""}
                                                       : PathArgument::at(call, relative ? 1 : 0, relative);
  const bool follows =
      (call.number() != SYS_lstat && (flags & AT_SYMLINK_NOFOLLOW) == 0) || path.path.ends_with('/');
  const Remote file = path.path.empty() && path.folder != AT_FDCWD ? remote.file_at(path.folder)
                                                                   : walk(remote, path, {follows}).file;
  if (!file) return std::nullopt;
  // Only the server can say when it was modified.
  if (file.node->written_end > 0) remote.flush(file, false);
  remote.refresh(file);
  // The descriptor was borrowed before the reply came.
  call.return_files();
  return std::nullopt;
}

RemoteCall::Result set_attributes(RemoteCall& remote) {
  Call& call = remote.call;
  const FileArgument argument = file_argument_of(call);
  const Remote file =
      argument.is_descriptor
          ? remote.file_at(call.integer(0))
          : walk(remote, PathArgument::at(call, argument.rest - 1, argument.is_relative), {argument.follows})
                .file;
  if (!file) return std::nullopt;
  const bool resizes_open_file = is_one_of(call, {SYS_ftruncate, SYS_fallocate});
  if (resizes_open_file && (call.file(call.integer(0)).flags() & O_ACCMODE) == O_RDONLY) return std::nullopt;
  remote.flush(file, file.client->kind() == Client::Kind::remote);
  remote.ask(*file.client, {.operation = Operation::set_attributes,
                            .file = file.node->id(),
                            .flags = resizes_open_file ? O_WRONLY : 0,
                            .settings = settings_asked(call, argument.rest, *file.node),
                            .caller = remote.caller()});
  return Outcome::answer(0);
}

RemoteCall::Result measure_space(RemoteCall& remote) {
  constexpr std::uint64_t kFiles = 1 << 26;
  const Call& call = remote.call;
  const Remote file = walk(remote, call.number() == SYS_fstatfs ? PathArgument{call.integer(0), ""}
                                                                : PathArgument::at(call, 0, false))
                          .file;
  if (!file) return std::nullopt;
  struct statfs system {
    .f_type = file.client->kind() == Client::Kind::fuse ? FUSE_SUPER_MAGIC : NFS_SUPER_MAGIC,
    .f_bsize = Pages::kSize, .f_files = kFiles, .f_ffree = kFiles, .f_namelen = NAME_MAX,
    .f_frsize = Pages::kSize
  };
  for (std::size_t server = 0; server < file.client->server_count(); ++server) {
    const Reply& reply = remote.ask(*file.client, {Operation::measure_space, kRootId}, server);
    system.f_blocks += reply.capacity.count / Pages::kSize;
    system.f_bavail = system.f_bfree += (reply.capacity.count - reply.used.count) / Pages::kSize;
  }
  call.memory().write(call.pointer<struct statfs>(1), system);
  return Outcome::answer(0);
}

}  // namespace vgrid::nfs
