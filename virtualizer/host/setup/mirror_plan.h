// What it takes to show a root's files on a host. It is worked out once, as it is the same for every host.
#pragma once

#include "virtualizer/host/setup/skeleton.h"

namespace vgrid::setup {

struct MirrorStep {
  enum class Kind { folder, link, copy, bind, overlay };

  Kind kind;
  /// As the host sees it.
  fs::path path;
  /// The machine's file or folder, or a link's target.
  fs::path source{};
  mode_t mode = 0755;
  /// Of an overlay, top first.
  std::vector<fs::path> layers{};
};

/// A folder comes before what is in it. Call this once the skeleton is built.
std::vector<MirrorStep> plan_mirror(const Skeleton& skeleton, const MountTable& mounts);

}  // namespace vgrid::setup
