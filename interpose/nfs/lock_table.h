// Which bytes of which files each client has locked.
#pragma once

#include <map>

#include "interpose/nfs/protocol.h"
#include "interpose/storage/page_set.h"

namespace vgrid::nfs {

/// `all` includes `exclusive`.
struct LockedBytes {
  void add(const Lock& lock);

  PageSet all;
  PageSet exclusive;
};

class LockTable {
 public:
  /// A lock of another client's that is in the way.
  std::optional<Lock> conflict(FileId file, HostId client, const Lock& wanted) const;
  void add(FileId file, HostId client, const Lock& lock);
  /// The client keeps no more than these, and only as strongly as they say.
  void keep(FileId file, HostId client, const std::vector<Lock>& locks);
  /// Returns the files on which it had any.
  std::vector<FileId> drop(HostId client);

 private:
  std::map<FileId, std::map<HostId, LockedBytes>> files_;
};

}  // namespace vgrid::nfs
