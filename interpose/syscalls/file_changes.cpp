#include "interpose/syscalls/file_changes.h"

#include <linux/falloc.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstdio>

#include "interpose/fs/file_arguments.h"
#include "interpose/syscalls/handlers.h"
#include "interpose/task/blocking.h"
#include "interpose/task/host_context.h"
#include "interpose/task/thread.h"
#include "interpose/trace/time_formats.h"

namespace vgrid {
namespace {

void note_modified(const Call& call, HostFiles& files, const std::optional<Found>& file) {
  if (file) files.inodes.modified(InodeKey::of(file->status), call.host().date());
}

/// The file that a call of the chmod, chown, truncate or utime families names, and where its other arguments
/// start.
struct Target {
  GuestPath path;
  std::size_t rest;
  bool follows = true;

  std::optional<Found> find() const { return path.find(follows); }
};

Target target_of(Call& call) {
  const auto [rest, is_descriptor, is_relative, follows] = file_argument_of(call);
  return {is_descriptor ? GuestPath(call, call.integer(0), "")
                        : GuestPath::in_argument(call, rest - 1, is_relative),
          rest, follows};
}

/// Runs the call, and then `change` on the record of its file.
Outcome change_facts(HostFiles& files, const Target& target,
                     const std::function<void(InodeFacts&, Duration now)>& change) {
  const auto before = target.find();
  if (!before) return Outcome::pass();
  return afterwards([&files, target, change, old = before->status](Call& call, long) {
    const auto file = target.find();
    if (!file) return;
    carry_over(files, old, file->status);
    InodeFacts& facts = files.inodes[InodeKey::of(file->status)];
    facts.changed = call.host().date();
    change(facts, call.host().date());
  });
}

// The kernel knows one owner and would refuse any other.
Outcome change_kept_owner(Call& call, HostFiles& files, const Target& target) {
  const auto file = target.find();
  if (!file) return Outcome::pass();
  const auto user = static_cast<id_t>(call.integer(target.rest));
  const auto group = static_cast<id_t>(call.integer(target.rest + 1));
  InodeFacts& facts = files.inodes[InodeKey::of(file->status)];
  check_owner(call, files, file->status);
  const bool gives_away = user != Ids::kUnchanged && user != facts.user;
  const bool to_strangers =
      group != Ids::kUnchanged && group != facts.group && !call.thread().credentials.in_group(group);
  if (is_restricted(call) && (gives_away || to_strangers)) return Outcome::fail(EPERM);
  if (user != Ids::kUnchanged) facts.user = user;
  if (group != Ids::kUnchanged) facts.group = group;
  facts.changed = call.host().date();
  return Outcome::answer(0);
}

std::optional<FolderChanges::Entry> entry_on_disk(const Call& call, HostFiles& files, const GuestPath& path,
                                                  bool with_content) {
  const auto found = files.folder_changes ? path.find(false) : std::nullopt;
  return found ? files.folder_changes->describe(*found, with_content && call.process().charged)
               : std::nullopt;
}

Outcome allocate_on_disk(Call& call, HostFiles& files, DiskFile& file, const Target& target) {
  const int mode = call.integer(1);
  const std::uint64_t offset = call.word(2);
  const std::uint64_t size = call.word(3);
  if (offset > INT64_MAX || size > INT64_MAX) return Outcome::fail(EINVAL);
  // The others move the file's pages, or zero them in place.
  if (mode & ~(FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE)) return Outcome::fail(EOPNOTSUPP);
  const bool punches = mode & FALLOC_FL_PUNCH_HOLE;
  if (!punches && files.on_disk->room_for(file, offset, size) < size) return Outcome::fail(ENOSPC);
  return change_facts(files, target, [=, &files, &file](InodeFacts& facts, Duration now) {
    facts.modified = now;
    file.has_new_metadata = true;
    const std::uint64_t first = Pages::from(offset).first;
    if (punches)
      return files.on_disk->discard(file, {first, std::max(first, (offset + size) / Pages::kSize)});
    files.on_disk->allocate(file, Pages::of(offset, size));
  });
}

}  // namespace

void note_creation(const Call& call, HostFiles& files, int fd, const struct stat& file,
                   const std::optional<Found>& folder) {
  const Credentials& maker = call.thread().credentials;
  const bool inherits = folder && (folder->status.st_mode & S_ISGID);
  files.inodes.created(InodeKey::of(file), call.host().date(), maker.user.file,
                       inherits ? files.inodes.find(InodeKey::of(folder->status)).group : maker.group.file);
  note_modified(call, files, folder);
  if (files.folder_changes) files.folder_changes->made(fd, file, true, call.process().charged);
}

void note_shortened(const Call& call, HostFiles& files, const struct stat& file, std::uint64_t size) {
  DiskFile* on_disk = files.on_disk ? files.on_disk->find(InodeKey::of(file)) : nullptr;
  if (!on_disk) return;
  files.on_disk->shorten(*on_disk, size);
  if (call.process().charged) files.on_disk->journal(on_disk->disk).add(nullptr);
}

void carry_over(HostFiles& files, const struct stat& before, const struct stat& after) {
  if (InodeKey::of(before) != InodeKey::of(after))
    files.inodes[InodeKey::of(after)] = files.inodes.find(InodeKey::of(before));
}

Outcome create_entry(Call& call, HostFiles& files, const GuestPath& path) {
  // `mkdir -p` counts on EEXIST coming before EACCES.
  if (is_restricted(call) && !path.find(false)) check_entry_change(call, files, path);
  return afterwards([path, &files](Call& done, long) {
    const auto file = path.find(false);
    if (!file) return;
    note_creation(done, files, file->fd.get(), file->status, path.find_parent());
    if (S_ISFIFO(file->status.st_mode)) files.fifos.exist = true;
  });
}

namespace calls {

Outcome make_entry(Call& call, HostFiles& files) {
  const bool relative = is_one_of(call, {SYS_mkdirat, SYS_mknodat, SYS_symlinkat});
  const std::size_t index = (relative ? 1 : 0) + (is_one_of(call, {SYS_symlink, SYS_symlinkat}) ? 1 : 0);
  return create_entry(call, files, GuestPath::in_argument(call, index, relative));
}

Outcome remove_entry(Call& call, HostFiles& files) {
  const bool relative = call.number() == SYS_unlinkat;
  const GuestPath path = GuestPath::in_argument(call, relative ? 1 : 0, relative);
  if (is_restricted(call) && path.find(false)) check_entry_change(call, files, path);
  return afterwards([path, &files, entry = entry_on_disk(call, files, path, true)](Call& done, long) {
    note_modified(done, files, path.find_parent());
    if (entry) files.folder_changes->removed(*entry, done.process().charged);
  });
}

Outcome move_entry(Call& call, HostFiles& files) {
  const bool relative = !is_one_of(call, {SYS_link, SYS_rename});
  const bool keeps_old = is_one_of(call, {SYS_link, SYS_linkat});
  const GuestPath from = GuestPath::in_argument(call, relative ? 1 : 0, relative);
  const GuestPath to = GuestPath::in_argument(call, relative ? 3 : 1, relative);
  const auto before = from.find(false);
  if (before && !keeps_old) check_entry_change(call, files, from);
  if (before) check_entry_change(call, files, to);
  const bool exchanges = call.number() == SYS_renameat2 && (call.integer(4) & RENAME_EXCHANGE);
  const auto moved = keeps_old ? std::nullopt : entry_on_disk(call, files, from, false);
  const auto replaced = moved && !exchanges ? entry_on_disk(call, files, to, true) : std::nullopt;
  return afterwards(
      [=, old = before ? std::optional(before->status) : std::nullopt, &files](Call& done, long) {
        if (!keeps_old) note_modified(done, files, from.find_parent());
        note_modified(done, files, to.find_parent());
        const auto file = to.find(false);
        if (!file) return;
        if (moved) files.folder_changes->renamed(*moved, *file, replaced, !exchanges);
        if (keeps_old && files.folder_changes)
          files.folder_changes->made(file->fd.get(), file->status, false, true);
        if (old && !keeps_old) carry_over(files, *old, file->status);
        files.inodes[InodeKey::of(file->status)].changed = done.host().date();
      });
}

Outcome resize(Call& call, HostFiles& files) {
  const Target target = target_of(call);
  if (call.number() == SYS_truncate) check_access(call, files, target.path, W_OK);
  const auto before = files.on_disk ? target.find() : std::nullopt;
  DiskFile* on_disk = before ? files.on_disk->find(before->fd.get(), before->status, true) : nullptr;
  if (on_disk && call.number() == SYS_fallocate) return allocate_on_disk(call, files, *on_disk, target);
  if (on_disk) on_disk->has_new_metadata = true;
  const std::uint64_t size = call.word(target.rest);
  const bool shortens = on_disk && size < static_cast<std::uint64_t>(before->status.st_size);
  return change_facts(files, target,
                      [&call, &files, size, old = shortens ? std::optional(before->status) : std::nullopt](
                          InodeFacts& facts, Duration now) {
                        facts.modified = now;
                        if (old) note_shortened(call, files, *old, size);
                      });
}

Outcome chmod(Call& call, HostFiles& files) {
  const Target target = target_of(call);
  if (const auto file = is_restricted(call) ? target.find() : std::nullopt)
    check_owner(call, files, file->status);
  return change_facts(files, target, [](InodeFacts&, Duration) {});
}

Outcome chown(Call& call, HostFiles& files) {
  const Target target = target_of(call);
  if (call.host().worker.settings.keeps_ids) return change_kept_owner(call, files, target);
  return change_facts(files, target, [](InodeFacts&, Duration) {});
}

Outcome set_file_times(Call& call, HostFiles& files) {
  const Target target = target_of(call);
  return change_facts(files, target,
                      [times = times_asked(call, target.rest)](InodeFacts& facts, Duration now) {
                        const auto set = [now](std::optional<Duration>& field, const timespec& asked) {
                          if (asked.tv_nsec == UTIME_OMIT) return;
                          // A date that no Duration holds is left to the file system.
                          field = asked.tv_nsec == UTIME_NOW ? std::optional(now) : to_date(asked);
                        };
                        set(facts.accessed, times[0]);
                        set(facts.modified, times[1]);
                      });
}

}  // namespace calls
}  // namespace vgrid
