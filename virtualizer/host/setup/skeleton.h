// A layer over the folders of a root, which is the machine's unless a host names another. The run's user owns
// it.
//
// An ordinary user cannot write through an overlay into root's folders. So /etc is copied, and the folders of
// /var and a few others are made anew, once for each run. Root needs this only where /etc has mounts in it,
// as in a container. The layer also holds the command `vgrid-event`.
#pragma once

#include <sys/stat.h>

#include "virtualizer/host/image_owners.h"
#include "virtualizer/host/setup/mounts.h"
#include "virtualizer/host/setup/tmpfiles.h"

namespace vgrid::setup {

class Skeleton {
 public:
  struct Entry {
    fs::path path;
    struct stat status;
    bool readable;
  };

  /// Looks at the machine. Call it outside the user namespace, where the true owners show.
  Skeleton(fs::path root, bool is_image, const MountTable& mounts, bool keeps_ids);

  /// Where the machine has what a host sees at `path`. All other paths here are the host's.
  fs::path source(const fs::path& path) const { return root_ / path.relative_path(); }
  /// Makes the layer in the run's scratch file system, at kStage.
  void build() const;

  /// The layers of an overlay of this folder, top first.
  std::vector<fs::path> layers_for(const fs::path& folder) const;
  /// Whether the layer holds all of the folder, so that the machine's is not needed.
  bool replaces(const fs::path& folder) const { return copies_etc_ && folder == "/etc"; }

  /// Each account's fresh home under /home.
  const std::vector<Entry>& homes() const { return homes_; }
  const std::vector<launch::RuntimeEntry>& runtime_entries() const { return runtime_entries_; }
  /// What belongs to someone other than root.
  std::vector<Entry> foreign_entries() const;

 private:
  void scan(const MountTable& mounts, const fs::path& folder, int depth, bool with_files);
  void build_entry(const Entry& entry) const;
  std::string content_of(const Entry& file) const;
  fs::path on_stage(const char* layer, const fs::path& path) const;

  fs::path root_;
  bool keeps_ids_;
  bool copies_etc_;
  std::vector<Entry> entries_;
  std::vector<Entry> homes_;
  image::Owners owners_in_image_;
  std::vector<launch::RuntimeEntry> runtime_entries_ = read_tmpfiles(root_);
};

}  // namespace vgrid::setup
