#include "virtualizer/host/setup/mirror_plan.h"

#include <unistd.h>

#include <algorithm>

namespace vgrid::setup {
namespace {

bool is_replaced(const fs::path& folder) {
  constexpr std::array kOwn{"/proc", "/sys",  "/dev",  "/tmp",       "/run",
                            "/home", "/root", "/grid", "/lost+found"};
  return std::ranges::count(kOwn, folder.string()) > 0;
}

struct MirrorPlanner {
  using Kind = MirrorStep::Kind;

  void add_folder(const fs::path& folder) {
    const fs::path source = skeleton.source(folder);
    steps.push_back({Kind::folder, folder});
    if (mounts.is_special(source) || access(source.c_str(), X_OK) < 0) return;
    if (mounts.has_mounts_under(source) && !skeleton.replaces(folder)) {
      add_entries(folder);
    } else if (std::error_code ignored; fs::is_empty(source, ignored)) {
      steps.back().mode = static_cast<mode_t>(fs::status(source).permissions() | fs::perms::owner_all);
    } else {
      steps.push_back(
          {.kind = Kind::overlay, .path = folder, .source = source, .layers = skeleton.layers_for(folder)});
    }
  }

  void add_entries(const fs::path& folder) {
    constexpr std::uintmax_t kLargestCopy = 1 << 16;
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator(skeleton.source(folder), ignored)) {
      const fs::path path = folder / entry.path().filename();
      if (is_replaced(path)) continue;
      if (entry.is_symlink(ignored)) {
        steps.push_back({Kind::link, path, fs::read_symlink(entry)});
      } else if (entry.is_directory(ignored)) {
        add_folder(path);
      } else if (entry.is_regular_file(ignored)) {
        steps.push_back({entry.file_size(ignored) <= kLargestCopy ? Kind::copy : Kind::bind, path, entry});
      }
    }
  }

  const Skeleton& skeleton;
  const MountTable& mounts;
  std::vector<MirrorStep> steps{};
};

}  // namespace

std::vector<MirrorStep> plan_mirror(const Skeleton& skeleton, const MountTable& mounts) {
  MirrorPlanner planner{skeleton, mounts};
  planner.add_entries("/");
  return std::move(planner.steps);
}

}  // namespace vgrid::setup
