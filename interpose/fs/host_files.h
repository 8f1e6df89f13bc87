// What vgrid keeps about the files of a host. The kernel keeps their contents.
#pragma once

#include <set>

#include "interpose/fs/fifos.h"
#include "interpose/fs/folder_changes.h"
#include "interpose/fs/inodes.h"
#include "interpose/fs/ipc_times.h"
#include "interpose/fs/lock_waits.h"

namespace vgrid {

/// This part is one for all hosts of a worker, as they can meet in /grid/shared.
struct SharedFiles {
  Inodes inodes;
  Fifos fifos;
  LockWaits lock_waits;
  PageStore old_pages;
};

class HostFiles {
 public:
  explicit HostFiles(SharedFiles& shared)
      : inodes(shared.inodes), fifos(shared.fifos), lock_waits(shared.lock_waits) {}

  /// What guests see of a file's device and inode numbers under `cpu: fixed`.
  InodeKey virtual_inode(const InodeKey& real) {
    return inode_numbers_.of(real, inodes.find(real).generation);
  }

  Inodes& inodes;
  Fifos& fifos;
  LockWaits& lock_waits;
  IpcTimes ipc_times;
  /// These two are set on a host that has storage.
  std::unique_ptr<DiskFiles> on_disk;
  std::optional<FolderChanges> folder_changes;
  /// What its guests have read in /grid/shared, of files that other hosts have written.
  Bytes read_from_others;
  /// The pipes that guests are told are terminals, so that they flush each line.
  std::set<InodeKey> line_buffered;

 private:
  InodeNumbers inode_numbers_;
};

}  // namespace vgrid
