#include "grid/components/needs.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <set>

#include "core/errors.h"
#include "core/fd.h"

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

std::set<fs::path> roots_of(const Task& task, const Grid& grid) {
  if (task.hosts.empty()) return {"/"};
  std::set<fs::path> roots;
  for (const HostId host : task.hosts) roots.insert(grid.spec_of(host).root);
  return roots;
}

}  // namespace

void check_needs(const Experiment& experiment) {
  // For each root: the packages, each with its first reason.
  std::map<fs::path, std::map<std::string, std::string>> missing;
  for (const std::vector<Task>* tasks : {&experiment.setup, &experiment.tasks}) {
    for (const Task& task : *tasks) {
      if (task.needs.empty()) continue;
      for (const fs::path& root : roots_of(task, experiment.grid)) {
        for (const auto& [package, file] : task.needs) {
          if (!has_file(root, file))
            missing[root].emplace(package, fmt::format("{} needs {}", task.title(), file));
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
