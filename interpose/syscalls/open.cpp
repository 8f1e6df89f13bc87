// Opening files.
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "interpose/fs/host_files.h"
#include "interpose/fs/permissions.h"
#include "interpose/nfs/mounts.h"
#include "interpose/syscalls/file_changes.h"
#include "interpose/syscalls/handlers.h"
#include "interpose/task/blocking.h"
#include "interpose/task/host_context.h"
#include "interpose/task/thread.h"

namespace vgrid::calls {
namespace {

int flags_of(const Call& call) {
  if (call.number() == SYS_creat) return O_CREAT | O_WRONLY | O_TRUNC;
  if (call.number() == SYS_openat2) return static_cast<int>(call.read<open_how>(2).flags);
  return call.integer(call.number() == SYS_open ? 1 : 2);
}

Outcome open_fifo(Call& call, HostFiles& files, const Found& fifo, int flags) {
  HostContext& host = call.host();
  const bool tried = call.has_state();
  auto& opener =
      call.state<Fifos::Opener>(files.fifos, InodeKey::of(fifo.status), flags,
                                [&host, &thread = call.thread()] { host.scheduler().wake(thread); });
  opener.meet(fifo.fd.get());
  if (opener.opened) return Outcome::answer(call.give(opener.opened, flags & O_CLOEXEC));
  if (tried && !call.signalled()) return Outcome::wait({});
  return keep_trying({.when = Wait::Also::nothing, .ended = [](Call& done, long) { done.drop_state(); }});
}

}  // namespace

Outcome open(Call& call, HostFiles& files, nfs::Mounts& mounts) {
  const int flags = flags_of(call);
  const bool unnamed = (flags & O_TMPFILE) == O_TMPFILE;
  const bool writes = (flags & (O_CREAT | O_TRUNC)) || unnamed || (flags & O_ACCMODE) != O_RDONLY;
  if ((flags & O_PATH) || (!writes && !files.fifos.exist && !is_restricted(call))) return Outcome::pass();

  const bool relative = call.number() == SYS_openat || call.number() == SYS_openat2;
  const GuestPath path = GuestPath::in_argument(call, relative ? 1 : 0, relative);
  const bool follows = (flags & O_NOFOLLOW) == 0;
  const bool must_be_new = (flags & O_CREAT) && (flags & O_EXCL);
  const auto existing = path.find(follows);
  if (existing && !must_be_new) {
    constexpr std::array kWanted{R_OK, W_OK, R_OK | W_OK, R_OK | W_OK};
    check_access(call, files, path, kWanted.at(flags & O_ACCMODE), follows);
    if (existing->status.st_size == 0 && flags & O_RDWR && path_of(existing->fd.get()) == "/dev/fuse")
      return Outcome::answer(call.give(mounts.open_fuse_device(), flags & O_CLOEXEC));
    if (S_ISFIFO(existing->status.st_mode)) return open_fifo(call, files, *existing, flags);
  } else if (!existing && (flags & O_CREAT) && !path.find(false)) {
    check_entry_change(call, files, path);
  }
  if (!writes) return Outcome::pass();

  return afterwards(
      [=, old = existing ? std::optional(existing->status) : std::nullopt, &files](Call& done, long number) {
        const GuestFile& opened = done.file(static_cast<int>(number));
        const struct stat& file = opened.status();
        if (!S_ISREG(file.st_mode) || file.st_dev == done.host().proc_device) return;
        if (unnamed || (!old && (flags & O_CREAT) && path.find(follows))) {
          note_creation(done, files, opened.fd(), file, unnamed ? std::nullopt : path.find_parent());
          return;
        }
        if (old) carry_over(files, *old, file);
        if ((flags & O_TRUNC) && old && old->st_size > 0) note_shortened(done, files, file, 0);
        if (flags & O_TRUNC) files.inodes.modified(InodeKey::of(file), done.host().date());
      });
}

}  // namespace vgrid::calls
