// The files that a host sees: those of its root through overlays, fresh folders of its own, and /grid.
#pragma once

#include <optional>

#include "virtualizer/run_folders.h"
#include "virtualizer/setup/skeleton.h"

namespace vgrid::setup {

class FileView {
 public:
  FileView(const Experiment& experiment, const RunFolders& folders, bool keeps_ids);

  const Skeleton& skeleton(HostId host) const { return skeletons_.at(experiment_.grid.spec_of(host).root); }

  /// In the spawner, once: makes what all hosts share.
  void prepare_run() const;
  /// In the spawner, before each host.
  void prepare_host(HostId host) const;
  /// In a host's init, in its own namespaces: builds the view and makes it the root.
  void enter(HostId host) const;

 private:
  void mirror(const Skeleton& skeleton, const fs::path& folder, int& overlays) const;
  void mirror_entries(const Skeleton& skeleton, const fs::path& folder, int& overlays) const;
  void make_fresh_folders(const Skeleton& skeleton) const;
  void mount_grid(HostId host) const;

  const Experiment& experiment_;
  fs::path kept_;
  StepFolders steps_;
  bool keeps_ids_;
  MountTable mounts_;
  /// One for each root that hosts have.
  std::map<fs::path, Skeleton> skeletons_;
};

}  // namespace vgrid::setup
