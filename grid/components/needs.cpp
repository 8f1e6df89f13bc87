#include "grid/components/needs.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "core/errors.h"
#include "core/fd.h"
#include "core/text.h"

namespace vgrid {
namespace {

namespace fs = std::filesystem;

/// Links are followed as they would be on a host with this root.
bool has_file(const fs::path& root, const std::string& path) {
  const Fd folder(open(root.c_str(), O_PATH | O_CLOEXEC));
  open_how how{O_PATH | O_CLOEXEC, 0, RESOLVE_IN_ROOT};
  // The kernel gives up a confined look-up of ".." whenever anything on the machine is renamed.
  while (!Fd(syscall(SYS_openat2, folder.get(), path.c_str(), &how, sizeof how))) {
    if (errno != EAGAIN) return false;
  }
  return true;
}

/// One for each group of the task's hosts.
std::set<const HostSpec*> specs_of(const Task& task, const Grid& grid) {
  static const HostSpec machine;
  if (task.hosts.empty()) return {&machine};
  std::set<const HostSpec*> specs;
  for (const HostId host : task.hosts) specs.insert(&grid.spec_of(host));
  return specs;
}

bool has_file(const HostSpec& host, const std::string& path) {
  // An image is checked once it has been unpacked.
  if (host.image && host.root == host.image->path) return true;
  return has_file(host.root, path) || std::ranges::any_of(host.mounts, [&](const auto& mount) {
           std::error_code ignored;
           return is_path_within(path, mount.first) &&
                  exists(
                      symlink_status(mount.second / fs::path(path).lexically_relative(mount.first), ignored));
         });
}

}  // namespace

void check_needs(const Experiment& experiment) {
  // For each root: the packages, each with its first reason.
  std::map<fs::path, std::map<std::string, std::string>> missing;
  for (const std::vector<Task>* tasks : {&experiment.setup, &experiment.tasks}) {
    for (const Task& task : *tasks) {
      if (task.needs.empty()) continue;
      for (const HostSpec* host : specs_of(task, experiment.grid)) {
        for (const auto& [package, file] : task.needs) {
          if (!has_file(*host, file))
            missing[host->image ? host->image->path : host->root].emplace(
                package, fmt::format("{} needs {}", task.title(), file));
        }
      }
    }
  }
  if (missing.empty()) return;
  std::string text = "packages are missing";
  for (const auto& [root, packages] : missing) {
    std::string names;
    for (const auto& [package, reason] : packages) {
      text += fmt::format("\n  {}: {}", package, reason);
      names += " " + package;
    }
    text += root == "/" ? "\nOn this machine, as root, run: apt-get install" + names
                        : fmt::format("\nThe hosts' root {} must hold:{}", root.string(), names);
  }
  throw InputError(text);
}

}  // namespace vgrid
