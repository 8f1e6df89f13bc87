// The virtual times and owners of files, by inode. The kernel stamps files with the machine's clock, and in
// an ordinary user's run it knows one owner. What `stat` says is corrected from here.
#pragma once

#include <sys/stat.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/ids.h"
#include "core/units.h"
#include "interpose/task/inode_key.h"

namespace vgrid {

struct InodeFacts {
  static constexpr auto kSeveralWriters = static_cast<HostId>(UINT32_MAX);

  // Since 1970.
  std::optional<Duration> accessed;
  std::optional<Duration> modified;
  std::optional<Duration> changed;
  std::optional<Duration> born;
  uid_t user = 0;
  gid_t group = 0;
  /// Tells files apart that the file system gave the same number, one after the other.
  std::uint64_t generation = 0;
  /// Set for a client's copy of a remote file, which has other names than the file has.
  std::optional<nlink_t> remote_links;
  /// Of this worker's hosts.
  std::optional<HostId> only_writer;
};

class Inodes {
 public:
  InodeFacts find(const InodeKey& key) const;
  InodeFacts& operator[](const InodeKey& key) { return facts_[key]; }

  void created(const InodeKey& key, Duration date, uid_t user, gid_t group);
  /// The file system has given a known number to a file that no guest has made.
  void forget(const InodeKey& key) { facts_.erase(key); }
  void modified(const InodeKey& key, Duration date);

  /// Whether the kernel took this time from the machine's clock since vgrid was started.
  static bool is_real_stamp(Duration stamp);

 private:
  std::map<InodeKey, InodeFacts> facts_;
  std::uint64_t generations_ = 0;
};

/// Device and inode numbers in the order in which a host first sees them, as the real ones vary between runs.
class InodeNumbers {
 public:
  InodeKey of(const InodeKey& real, std::uint64_t generation);

 private:
  std::map<dev_t, dev_t> devices_;
  std::map<std::pair<InodeKey, std::uint64_t>, ino_t> numbers_;
};

}  // namespace vgrid
