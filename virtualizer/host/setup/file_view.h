// The files that a host sees: those of its root through overlays, fresh folders of its own, and /grid.
#pragma once

#include <optional>

#include "interpose/fs/inodes.h"
#include "interpose/task/host_model.h"
#include "virtualizer/host/run_folders.h"
#include "virtualizer/host/setup/disk_folder.h"
#include "virtualizer/host/setup/kernel_folders.h"
#include "virtualizer/host/setup/mirror_plan.h"
#include "virtualizer/host/setup/skeleton.h"

namespace vgrid::setup {

class FileView {
 public:
  FileView(const Experiment& experiment, const RunFolders& folders, bool keeps_ids, std::size_t workers);

  const Skeleton& skeleton(HostId host) const { return skeletons_.at(experiment_.grid.spec_of(host).root); }

  /// In the spawner, once: makes what all hosts share.
  void prepare_run();
  /// In the spawner, before each host.
  void prepare_host(HostId host) const;
  /// In a host's init, in its own namespaces: builds the view and makes it the root.
  void enter(HostId host) const;
  /// Once every host has gone.
  void remove_disk_folder() const { setup::remove_disk_folder(disk_); }

  /// Throws MachineError if guests have no room left to write in.
  void check_room(pid_t spawner) const;
  /// Copies what a host has written to `files/` in the results. `root` is where the caller finds the host's.
  /// Returns what it could not copy.
  std::vector<fs::path> keep_written_files(HostId host, pid_t spawner, const fs::path& root) const;
  /// The shared file systems that a host mounts.
  std::vector<FileSystemFacts> file_systems_of(HostId host) const;
  /// Where `keep_written_files` puts a host's.
  fs::path kept_files_of(HostId host) const { return kept_ / "files" / experiment_.grid.name_of(host); }
  /// The files of a new host that are on a disk.
  std::vector<InodeKey> made_on_disk(HostId host) const;

 private:
  void mirror(HostId host) const;
  bool mount_overlay(HostId host, const MirrorStep& step, int number) const;
  void make_fresh_folders(HostId host) const;
  fs::path on_disk(HostId host) const { return disk_ / std::to_string(index(host)); }
  void mount_grid(HostId host) const;
  /// Holds what the host writes under one of its `mounts` or `disks`.
  fs::path further_folder(HostId host, const std::string& mount) const;
  /// The folder of the machine that a host would otherwise have at this path, if it has files of its own
  /// there.
  std::optional<fs::path> source_at(HostId host, const std::string& path) const;
  /// By their mount points.
  std::map<std::string, Fd> prepare_further_mounts(HostId host) const;

  const Experiment& experiment_;
  /// The most that this worker's hosts may hold in files in memory.
  Bytes memory_;
  fs::path disk_;
  fs::path kept_;
  StepFolders steps_;
  bool keeps_ids_;
  MountTable mounts_;
  HugePageSettings huge_pages_ = read_huge_page_settings();
  /// One for each root that hosts have.
  std::map<fs::path, Skeleton> skeletons_;
  std::map<fs::path, std::vector<MirrorStep>> mirror_plans_;
};

}  // namespace vgrid::setup
