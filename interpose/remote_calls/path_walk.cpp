#include "interpose/remote_calls/path_walk.h"

#include <fmt/format.h>
#include <unistd.h>

#include <climits>

#include "core/text.h"
#include "interpose/task/thread.h"

namespace vgrid::nfs {
namespace {

constexpr int kMostLinks = 40;

/// Only a process's links lead out of /proc and /sys.
bool stays_in_kernels_folders(const std::string& path) {
  const auto has = [&](const char* part) { return path.find(part) != std::string::npos; };
  return (path.starts_with("/proc/") || path.starts_with("/sys/")) && !has("/fd/") && !has("/cwd") &&
         !has("/root") && !has("..");
}

class Walker {
 public:
  Walker(RemoteCall& remote, const Walk& how)
      : remote_(remote), how_(how), thread_(fmt::format("/proc/{}/", remote.call.thread().tracee.tid())) {}

  Place run(const PathArgument& argument) {
    if (!argument.path.starts_with('/'))
      here_ = link_of_thread(argument.folder == AT_FDCWD ? "cwd" : fmt::format("fd/{}", argument.folder));
    push(argument.path);
    place_.is_reached = true;
    while (here_ && !names_.empty()) {
      const std::string name = std::move(names_.back());
      names_.pop_back();
      place_ = {.name = name, .must_be_folder = place_.must_be_folder, .is_reached = names_.empty()};
      if (!S_ISDIR(here_->status.st_mode)) return {};
      step(name);
    }
    if (!place_.is_reached) return {};
    if (here_) place_.file = remote_.mounts.find(here_->status);
    if (here_ && (!place_.file || place_.file.node->id() == kRootId)) place_.folder = {};
    place_.found = std::move(here_);
    return std::move(place_);
  }

 private:
  std::optional<Found> link_of_thread(const std::string& name) const {
    return open_path(AT_FDCWD, thread_ + name, 0, 0);
  }

  void push(const std::string& path) {
    if (path.starts_with('/')) here_ = link_of_thread("root");
    if (names_.empty() && path.ends_with('/')) place_.must_be_folder = true;
    const auto parts = split(path, '/');
    for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
      if (!part->empty()) names_.emplace_back(*part);
    }
  }

  void step(const std::string& name) {
    if (name == "..") {
      const auto root = link_of_thread("root");
      if (root && InodeKey::of(root->status) == InodeKey::of(here_->status)) return;
    }
    // The worker is not in the host's PID namespace, so it has no "self" there.
    const bool is_in_proc =
        std::exchange(is_in_own_proc_, false) || here_->status.st_dev == remote_.call.host().proc_device;
    if (is_in_proc && (name == "self" || name == "thread-self")) {
      here_ = link_of_thread("");
      is_in_own_proc_ = true;
      return;
    }
    if (const Remote folder = remote_.mounts.find(here_->status); folder && name != "." && name != "..")
      ask(folder, name);
    const bool follows = !names_.empty() || how_.follows;
    const dev_t device = here_->status.st_dev;
    auto next = open_path(here_->fd.get(), name, is_in_proc && follows ? 0 : O_NOFOLLOW, 0);
    is_in_own_proc_ = is_in_proc && next && next->status.st_dev == device;
    if (!next || !S_ISLNK(next->status.st_mode) || !follows) {
      here_ = std::move(next);
      return;
    }
    if (++links_ > kMostLinks) throw CallError{ELOOP};
    std::string target(PATH_MAX, '\0');
    target.resize(std::max<ssize_t>(readlinkat(next->fd.get(), "", target.data(), target.size()), 0));
    place_.folder = {};
    push(target);
  }

  void ask(const Remote& folder, const std::string& name) {
    if (name.size() > NAME_MAX) throw CallError{ENAMETOOLONG};
    if (folder.node->attributes.version == 0) remote_.refresh(folder);
    if (how_.checks_access && !remote_.caller().may(X_OK, folder.node->attributes)) throw CallError{EACCES};
    place_.folder = folder;
    names_.empty() && how_.last_step ? how_.last_step(folder, name) : look_up(remote_, folder, name);
  }

  RemoteCall& remote_;
  const Walk& how_;
  const std::string thread_;
  std::optional<Found> here_;
  /// Those still to follow, the next one last.
  std::vector<std::string> names_;
  int links_ = 0;
  bool is_in_own_proc_ = false;
  Place place_;
};

}  // namespace

PathArgument PathArgument::at(const Call& call, std::size_t index, bool relative) {
  const auto text = call.pointer<char>(index);
  return {relative ? call.integer(index - 1) : AT_FDCWD, text ? call.memory().read_path(text) : ""};
}

Place walk(RemoteCall& remote, const PathArgument& argument, const Walk& how) {
  return stays_in_kernels_folders(argument.path) ? Place{.is_reached = true}
                                                 : Walker(remote, how).run(argument);
}

void look_up(RemoteCall& remote, const Remote& folder, const std::string& name) {
  if (folder.client->nodes.fresh_entry(*folder.node, name)) return;
  const int error =
      remote.ask_without_failing(*folder.client, {Operation::look_up, folder.node->id(), name}).error;
  if (error != 0 && error != ENOENT) throw CallError{error};
}

}  // namespace vgrid::nfs
