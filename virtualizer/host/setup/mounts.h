// Mounting, for the spawner and a host's set-up. All of it happens in the run's own mount namespaces.
#pragma once

#include <filesystem>
#include <map>
#include <vector>

#include "core/fd.h"

namespace vgrid::setup {

namespace fs = std::filesystem;

/// Where a run's scratch file system is mounted. It hides a folder that no host needs from the machine, so
/// that the kernel frees everything however vgrid ends.
inline const char* const kStage = "/sys/kernel";

/// Makes the folder and its parents, and gives the folder exactly this mode.
void make_folder(const fs::path& path, mode_t mode = 0755);
void mount_new(const char* type, const fs::path& target, unsigned long flags = 0,
               const std::string& options = "");
/// Makes the target if it is missing.
void bind(const fs::path& source, const fs::path& target);
void bind_read_only(const fs::path& source, const fs::path& target);
/// The first layer is on top. With no `scratch`, the overlay is read-only. Returns whether the kernel took
/// it.
bool try_overlay(const std::vector<fs::path>& layers, const fs::path& target, const fs::path& scratch = {});
/// A copy of what is mounted at a folder, to be attached elsewhere.
Fd detached_mount(const fs::path& source);
/// Makes the target if it is missing.
void attach_mount(const Fd& tree, const fs::path& target);
/// Makes an overlay's lower layers lose this name.
void make_whiteout(const fs::path& path);

/// The machine's mounts.
class MountTable {
 public:
  MountTable();
  /// A user namespace cannot overlay such a folder, as that would uncover what the mounts hide.
  bool has_mounts_under(const fs::path& folder) const;
  /// Whether something is mounted here that holds no ordinary files, or that could hang on a look.
  bool is_special(const fs::path& folder) const;

 private:
  std::map<std::string, std::string> types_;
};

}  // namespace vgrid::setup
