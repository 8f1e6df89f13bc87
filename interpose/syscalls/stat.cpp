// Asking about files. The kernel answers, and its times and owners are then replaced by the virtual ones.
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "interpose/fs/host_files.h"
#include "interpose/fs/permissions.h"
#include "interpose/nfs/protocol.h"
#include "interpose/syscalls/handlers.h"
#include "interpose/task/blocking.h"
#include "interpose/task/guest_path.h"
#include "interpose/task/host_context.h"
#include "interpose/task/thread.h"
#include "interpose/trace/syscall_page.h"
#include "interpose/trace/time_formats.h"

namespace vgrid::calls {
namespace {

/// What vgrid corrects, from either struct.
struct Description {
  InodeKey key;
  mode_t mode;
  timespec accessed;
  timespec modified;
  timespec changed;
  timespec born;
  uid_t user;
  gid_t group;
  nlink_t links;
  std::uint64_t size;
  std::uint64_t blocks;
  std::uint32_t block_size;
};

void correct(const Call& call, HostFiles& files, Description& file) {
  HostContext& host = call.host();
  const InodeFacts facts = files.inodes.find(file.key);
  const auto correct_time = [&](timespec& time, std::optional<Duration> known) {
    const auto stamp = to_date(time);
    // With no record, a real stamp is from the set-up of the host, or on a pipe or in /proc.
    if (!known && stamp && Inodes::is_real_stamp(*stamp))
      known = host.worker.settings.start.time_since_epoch();
    if (known) time = to_timespec(*known);
  };
  correct_time(file.modified, facts.modified);
  correct_time(file.changed, facts.changed);
  correct_time(file.born, facts.born);
  // Whatever else runs on the machine changes its files' access times.
  file.accessed = facts.accessed ? to_timespec(*facts.accessed) : file.modified;
  if (host.worker.settings.keeps_ids) {
    file.user = facts.user;
    file.group = facts.group;
  }
  if (facts.remote_links) {
    file.links = *facts.remote_links;
    // With fewer blocks, programs would take the file for sparse.
    file.blocks = Pages::of(0, file.size).count() * (Pages::kSize / S_BLKSIZE);
    file.block_size = nfs::kBlockSize;
  }
  // /proc counts the machine's processes as its links.
  if (file.key.device == host.proc_device && file.key.number == 1) file.links = 2;
  if (!host.worker.settings.must_repeat()) return;
  // The room that a folder or a link takes depends on the kind of file system that the machine keeps it on.
  if (S_ISDIR(file.mode) && file.key.device != host.proc_device) {
    file.size = kPageSize;
    file.blocks = kPageSize / S_BLKSIZE;
  }
  if (S_ISLNK(file.mode)) file.blocks = 0;
  file.key = files.virtual_inode(file.key);
  // A file system's own blocks for a file, and those that it takes ahead, depend on what else is on it.
  file.blocks = std::min(file.blocks, (file.size + kPageSize - 1) / kPageSize * (kPageSize / S_BLKSIZE));
}

struct stat corrected(const Call& call, HostFiles& files, struct stat status) {
  Description file{InodeKey::of(status),
                   status.st_mode,
                   status.st_atim,
                   status.st_mtim,
                   status.st_ctim,
                   {},
                   status.st_uid,
                   status.st_gid,
                   status.st_nlink,
                   static_cast<std::uint64_t>(status.st_size),
                   static_cast<std::uint64_t>(status.st_blocks),
                   static_cast<std::uint32_t>(status.st_blksize)};
  if (files.line_buffered.contains(file.key)) {
    // The C library asks only a character device whether it is a terminal.
    status.st_mode = S_IFCHR | (status.st_mode & ALLPERMS);
  }
  correct(call, files, file);
  status.st_nlink = file.links;
  status.st_size = static_cast<off_t>(file.size);
  status.st_blksize = file.block_size;
  status.st_blocks = static_cast<blkcnt_t>(file.blocks);
  std::tie(status.st_dev, status.st_ino, status.st_uid, status.st_gid) =
      std::tie(file.key.device, file.key.number, file.user, file.group);
  std::tie(status.st_atim, status.st_mtim, status.st_ctim) =
      std::tie(file.accessed, file.modified, file.changed);
  return status;
}

timespec from_statx(const statx_timestamp& time) { return {time.tv_sec, time.tv_nsec}; }
statx_timestamp to_statx(const timespec& time) {
  return {time.tv_sec, static_cast<std::uint32_t>(time.tv_nsec)};
}

}  // namespace

Outcome stat(Call& call, HostFiles& files) {
  const bool relative = call.number() == SYS_newfstatat;
  const auto out = call.pointer<struct stat>(relative ? 2 : 1);
  // Most of these calls ask about a descriptor, and the worker's copy of that saves a stop.
  const bool for_descriptor =
      call.number() == SYS_fstat || (relative && call.integer(0) >= 0 && call.integer(3) == AT_EMPTY_PATH &&
                                     call.word(1) && call.read<char>(1) == '\0');
  if (for_descriptor && !call.process().is_nested) {
    GuestFile& file = call.file(call.integer(0));
    if (!file.is_stored()) file.renew_status();
    call.memory().write(out, corrected(call, files, file.status()));
    return Outcome::answer(0);
  }
  return afterwards([out, &files](Call& done, long) {
    done.memory().write(out, corrected(done, files, done.memory().read(out)));
  });
}

Outcome statx(Call&, HostFiles& files) {
  return afterwards([&files](Call& call, long) {
    const auto out = call.pointer<struct statx>(4);
    struct statx status = call.memory().read(out);
    Description file{{makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino},
                     status.stx_mode,
                     from_statx(status.stx_atime),
                     from_statx(status.stx_mtime),
                     from_statx(status.stx_ctime),
                     from_statx(status.stx_btime),
                     status.stx_uid,
                     status.stx_gid,
                     status.stx_nlink,
                     status.stx_size,
                     status.stx_blocks,
                     status.stx_blksize};
    correct(call, files, file);
    status.stx_nlink = file.links;
    status.stx_size = file.size;
    status.stx_blksize = file.block_size;
    status.stx_blocks = file.blocks;
    // The kernel's numbers for mounts differ from run to run.
    if (call.host().worker.settings.must_repeat()) status.stx_mnt_id = file.key.device;
    status.stx_dev_major = major(file.key.device);
    status.stx_dev_minor = minor(file.key.device);
    std::tie(status.stx_ino, status.stx_uid, status.stx_gid) =
        std::tie(file.key.number, file.user, file.group);
    status.stx_atime = to_statx(file.accessed);
    status.stx_mtime = to_statx(file.modified);
    status.stx_ctime = to_statx(file.changed);
    status.stx_btime = to_statx(file.born);
    call.memory().write(out, status);
  });
}

Outcome enter_or_run(Call& call, HostFiles& files) {
  const bool relative = call.number() == SYS_execveat;
  if (is_restricted(call))
    check_access(call, files, GuestPath::in_argument(call, relative ? 1 : 0, relative), X_OK);
  if (call.number() != SYS_chdir) call.host().descriptors.drop(call.process().pid);
  return Outcome::pass();
}

Outcome access(Call& call, HostFiles& files) {
  const bool relative = call.number() != SYS_access;
  if (is_restricted(call))
    check_access(call, files, GuestPath::in_argument(call, relative ? 1 : 0, relative),
                 call.integer(relative ? 2 : 1));
  return Outcome::pass();
}

}  // namespace vgrid::calls
