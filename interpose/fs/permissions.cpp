#include "interpose/fs/permissions.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "interpose/task/host_context.h"
#include "interpose/task/thread.h"

namespace vgrid {
namespace {

bool may(const Call& call, const HostFiles& files, const struct stat& file, int wanted) {
  // The owners of a process's own entries in /proc are the kernel's business.
  if (file.st_dev == call.host().proc_device) return true;
  const InodeFacts facts = files.inodes.find(InodeKey::of(file));
  return call.thread().credentials.may(wanted, file.st_mode, facts.user, facts.group);
}

// Every folder above the file must be open to search. Walking up also passes folders that a relative path
// does not name, so it stops at the one that the look-up started from.
void check_search(const Call& call, const HostFiles& files, const Found& parent) {
  const auto start = open_path(AT_FDCWD, fmt::format("/proc/{}/cwd", call.thread().tracee.tid()), 0, 0);
  std::optional<Found> above;
  for (const Found* folder = &parent;; folder = &*above) {
    if (!may(call, files, folder->status, X_OK)) throw CallError{EACCES};
    const InodeKey key = InodeKey::of(folder->status);
    above = open_path(folder->fd.get(), "..", 0, 0);
    if (!above || InodeKey::of(above->status) == key || (start && InodeKey::of(start->status) == key)) return;
  }
}

}  // namespace

bool is_restricted(const Call& call) {
  return call.host().worker.settings.keeps_ids && call.thread().credentials.user.file != 0;
}

void check_access(const Call& call, const HostFiles& files, const GuestPath& path, int wanted,
                  bool follow_last_link) {
  if (!is_restricted(call)) return;
  if (const auto parent = path.find_parent(); parent && S_ISDIR(parent->status.st_mode))
    check_search(call, files, *parent);
  const auto file = path.find(follow_last_link);
  if (file && !may(call, files, file->status, wanted)) throw CallError{EACCES};
}

void check_entry_change(const Call& call, const HostFiles& files, const GuestPath& path) {
  const auto parent = is_restricted(call) ? path.find_parent() : std::nullopt;
  if (!parent || !S_ISDIR(parent->status.st_mode)) return;
  check_search(call, files, *parent);
  if (!may(call, files, parent->status, W_OK)) throw CallError{EACCES};
  const auto entry = (parent->status.st_mode & S_ISVTX) ? path.find(false) : std::nullopt;
  const uid_t folder_owner = files.inodes.find(InodeKey::of(parent->status)).user;
  if (entry && folder_owner != call.thread().credentials.user.file) check_owner(call, files, entry->status);
}

void check_owner(const Call& call, const HostFiles& files, const struct stat& file) {
  const uid_t owner = files.inodes.find(InodeKey::of(file)).user;
  if (is_restricted(call) && owner != call.thread().credentials.user.file) throw CallError{EPERM};
}

}  // namespace vgrid
