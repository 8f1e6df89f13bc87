#include "interpose/files/guest_path.h"

#include <fmt/format.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>

#include "interpose/guest_host.h"

namespace vgrid {
namespace {

std::optional<Found> look(int directory, const std::string& path, int flags, std::uint64_t resolve) {
  open_how how{static_cast<std::uint64_t>(O_PATH | O_CLOEXEC | flags), 0, resolve};
  Found found;
  // The kernel gives up a confined look-up of ".." whenever anything on the machine is renamed.
  do {
    found.fd = Fd(syscall(SYS_openat2, directory, path.c_str(), &how, sizeof how));
  } while (!found.fd && errno == EAGAIN);
  if (!found.fd || fstat(found.fd.get(), &found.status) < 0) return std::nullopt;
  return found;
}

bool may(const Call& call, const struct stat& file, int wanted) {
  // The owners of a process's own entries in /proc are the kernel's business.
  if (file.st_dev == call.host().proc_device) return true;
  const InodeFacts facts = call.host().worker.inodes.find(InodeKey::of(file));
  return call.thread().credentials.may(wanted, file.st_mode, facts.user, facts.group);
}

// Every folder above the file must be open to search. Walking up also passes folders that a relative path
// does not name, so it stops at the one that the look-up started from.
void check_search(const Call& call, const Found& parent) {
  const auto start = look(AT_FDCWD, fmt::format("/proc/{}/cwd", call.thread().tracee.tid()), 0, 0);
  std::optional<Found> above;
  for (const Found* folder = &parent;; folder = &*above) {
    if (!may(call, folder->status, X_OK)) throw CallError{EACCES};
    const InodeKey key = InodeKey::of(folder->status);
    above = look(folder->fd.get(), "..", 0, 0);
    if (!above || InodeKey::of(above->status) == key || (start && InodeKey::of(start->status) == key)) return;
  }
}

}  // namespace

GuestPath::GuestPath(Call& call, int directory, std::string path)
    : call_(call), directory_(directory), path_(std::move(path)) {}

GuestPath GuestPath::in_argument(Call& call, std::size_t index, bool relative) {
  const auto text = call.pointer<char>(index);
  return {call, relative ? call.integer(index - 1) : AT_FDCWD, text ? call.memory().read_path(text) : ""};
}

std::optional<Found> GuestPath::find(const std::string& path, bool follow_last_link) const {
  const std::string thread = fmt::format("/proc/{}/", call_.thread().tracee.tid());
  const int flags = follow_last_link ? 0 : O_NOFOLLOW;
  std::string absolute = path;
  if (!path.starts_with('/')) {
    const std::string link = thread + (directory_ == AT_FDCWD ? "cwd" : fmt::format("fd/{}", directory_));
    auto start = look(AT_FDCWD, link, 0, 0);
    if (!start || path.empty()) return start;
    auto found = look(start->fd.get(), path, flags, RESOLVE_BENEATH);
    if (found || errno != EXDEV) return found;
    // The path leaves its folder, and from there only the guest's root may confine it.
    std::error_code ignored;
    absolute = std::filesystem::read_symlink(link, ignored) / path;
  }
  const auto root = look(AT_FDCWD, thread + "root", 0, 0);
  return root ? look(root->fd.get(), absolute, flags, RESOLVE_IN_ROOT) : std::nullopt;
}

std::optional<Found> GuestPath::find_parent() const {
  const std::size_t slash = path_.find_last_of('/', path_.find_last_not_of('/'));
  return find(slash == std::string::npos ? "" : path_.substr(0, slash + 1), true);
}

bool is_restricted(const Call& call) {
  return call.host().worker.settings.keeps_ids && call.thread().credentials.user.file != 0;
}

void check_access(const Call& call, const GuestPath& path, int wanted, bool follow_last_link) {
  if (!is_restricted(call)) return;
  if (const auto parent = path.find_parent(); parent && S_ISDIR(parent->status.st_mode))
    check_search(call, *parent);
  const auto file = path.find(follow_last_link);
  if (file && !may(call, file->status, wanted)) throw CallError{EACCES};
}

void check_entry_change(const Call& call, const GuestPath& path) {
  const auto parent = is_restricted(call) ? path.find_parent() : std::nullopt;
  if (!parent || !S_ISDIR(parent->status.st_mode)) return;
  check_search(call, *parent);
  if (!may(call, parent->status, W_OK)) throw CallError{EACCES};
  const auto entry = (parent->status.st_mode & S_ISVTX) ? path.find(false) : std::nullopt;
  const uid_t folder_owner = call.host().worker.inodes.find(InodeKey::of(parent->status)).user;
  if (entry && folder_owner != call.thread().credentials.user.file) check_owner(call, entry->status);
}

void check_owner(const Call& call, const struct stat& file) {
  const uid_t owner = call.host().worker.inodes.find(InodeKey::of(file)).user;
  if (is_restricted(call) && owner != call.thread().credentials.user.file) throw CallError{EPERM};
}

}  // namespace vgrid
