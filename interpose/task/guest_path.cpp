#include "interpose/task/guest_path.h"

#include <fmt/format.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>

#include "interpose/task/thread.h"

namespace vgrid {

std::optional<Found> open_path(int directory, const std::string& path, int flags, std::uint64_t resolve) {
  open_how how{static_cast<std::uint64_t>(O_PATH | O_CLOEXEC | flags), 0, resolve};
  Found found;
  // The kernel gives up a confined look-up of ".." whenever anything on the machine is renamed.
  do {
    found.fd = Fd(syscall(SYS_openat2, directory, path.c_str(), &how, sizeof how));
  } while (!found.fd && errno == EAGAIN);
  if (!found.fd || fstat(found.fd.get(), &found.status) < 0) return std::nullopt;
  return found;
}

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
    auto start = open_path(AT_FDCWD, link, 0, 0);
    if (!start || path.empty()) return start;
    auto found = open_path(start->fd.get(), path, flags, RESOLVE_BENEATH);
    if (found || errno != EXDEV) return found;
    // The path leaves its folder, and from there only the guest's root may confine it.
    std::error_code ignored;
    absolute = std::filesystem::read_symlink(link, ignored) / path;
  }
  const auto root = open_path(AT_FDCWD, thread + "root", 0, 0);
  return root ? open_path(root->fd.get(), absolute, flags, RESOLVE_IN_ROOT) : std::nullopt;
}

std::optional<Found> GuestPath::find_parent() const {
  const std::size_t slash = path_.find_last_of('/', path_.find_last_not_of('/'));
  return find(slash == std::string::npos ? "" : path_.substr(0, slash + 1), true);
}

}  // namespace vgrid
