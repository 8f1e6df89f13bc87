// Enters the changes that guests make to folders into their disks' journals, each with the way to take it
// back.
#pragma once

#include "interpose/fs/disk_files.h"
#include "interpose/fs/inodes.h"

namespace vgrid {

class FolderChanges {
 public:
  /// A name on a disk, with all that is needed to make it again.
  struct Entry {
    std::size_t disk;
    std::string path;
    struct stat status;
    InodeFacts facts;
    bool can_be_restored = false;
    std::vector<StoredPage> content;
    std::string target;
  };

  FolderChanges(DiskFiles& files, Inodes& inodes) : files_(files), inodes_(inodes) {}

  /// Call before a name is removed or replaced. Nothing if it is on no disk.
  std::optional<Entry> describe(const Found& found, bool with_content) const;

  // Call these once the change is made. One that is not `undoable` survives any crash.
  void made(int fd, const struct stat& status, bool is_new_file, bool is_undoable);
  void removed(const Entry& entry, bool is_undoable);
  void renamed(const Entry& entry, const Found& now, const std::optional<Entry>& replaced, bool is_undoable);

 private:
  void remove(const std::string& path) const;
  void restore(const Entry& entry) const;
  /// Where the worker finds a name, for as long as it holds `folder`. Empty if the folder has gone.
  std::string reach(const std::string& path, std::optional<Found>& folder) const;

  DiskFiles& files_;
  Inodes& inodes_;
};

}  // namespace vgrid
