// What the client of a shared file system asks of its servers. The operations are those of NFS version 4, so
// a program waits for as many round trips as it would there. Their encoding is vgrid's own.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/byte_rope.h"
#include "core/ids.h"
#include "core/units.h"

namespace vgrid::nfs {

/// Never used twice.
using FileId = std::uint64_t;
constexpr FileId kRootId = 1;
constexpr std::uint16_t kPort = 2049;
/// The most that one request reads or writes, and the size of a stripe.
constexpr std::uint64_t kBlockSize = 1 << 20;

/// Which of the servers holds a byte of a file. The first one also holds all names and attributes.
constexpr std::size_t server_of(FileId file, std::uint64_t offset, std::size_t servers) {
  return (file + offset / kBlockSize) % servers;
}

struct Attributes {
  FileId id = 0;
  mode_t mode = 0;
  uid_t user = 0;
  gid_t group = 0;
  std::uint32_t links = 0;
  std::uint64_t size = 0;
  // Since 1970, by the server's clock.
  Duration accessed{};
  Duration modified{};
  Duration changed{};
  /// Of a symbolic link.
  std::string target;
  /// Counts the changes. `changer` has made all of those since `version_before`, so its cache still holds.
  std::uint64_t version = 0;
  std::uint64_t version_before = 0;
  HostId changer{};
  /// For how long they may be believed, if that is not left to the client.
  std::optional<Duration> lifetime;
};

/// Attributes that are to be set.
struct Settings {
  /// Stands for the server's own time.
  static constexpr Duration kNow = Duration::max();

  std::optional<mode_t> mode;
  std::optional<uid_t> user;
  std::optional<gid_t> group;
  std::optional<std::uint64_t> size;
  std::optional<Duration> accessed;
  std::optional<Duration> modified;
};

struct Caller {
  uid_t user = 0;
  gid_t group = 0;
  std::vector<gid_t> groups;

  bool in_group(gid_t id) const { return id == group || std::ranges::count(groups, id) > 0; }
  /// `wanted` is of R_OK, W_OK and X_OK.
  bool may(mode_t wanted, const Attributes& file) const {
    const int shift = user == file.user ? 6 : in_group(file.group) ? 3 : 0;
    return user == 0 || (file.mode >> shift & wanted) == wanted;
  }
};

/// A lock on bytes. Its owner is a whole host, whose kernel then decides among its own processes.
struct Lock {
  std::uint64_t first = 0;
  std::uint64_t end = INT64_MAX;
  bool is_exclusive = false;
};

enum class Operation {
  // On `name` in the folder `file`.
  look_up,
  open,
  make,
  link,
  remove,
  rename,
  // On `file`.
  list,
  get_attributes,
  set_attributes,
  close,
  read,
  write,
  commit,
  /// Tells the first server that others have been written to, up to `size`.
  note_written,
  /// Tells another server that the file now ends at `size`.
  discard,
  lock,
  test_lock,
  /// Gives up all but `locks`.
  keep_locks,
  measure_space,
};

struct Request {
  /// Whether it may change names or attributes.
  bool changes() const {
    return operation == Operation::open ? (flags & (O_ACCMODE | O_CREAT | O_TRUNC)) != 0
                                        : (operation >= Operation::make && operation <= Operation::rename) ||
                                              operation == Operation::set_attributes;
  }

  Operation operation{};
  FileId file = 0;
  /// For `list`, the last name that the client has.
  std::string name;
  /// What `link` gives a name to, or the folder that `rename` moves to.
  FileId other = 0;
  /// The new name, or the target of a symbolic link.
  std::string other_name;
  /// A file that the client has open, and that must stay until `close` even if it loses its last name.
  FileId kept = 0;
  /// Those of open(2). O_DIRECTORY makes `remove` an rmdir, O_SYNC makes a write stable, O_NONBLOCK keeps
  /// `lock` from waiting, and O_WRONLY lets `set_attributes` change the size whatever the mode.
  int flags = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  Settings settings;
  Caller caller;
  std::vector<Lock> locks;
  ByteRope data;
};

struct Reply {
  int error = 0;
  /// The folders that the request names.
  std::vector<Attributes> folders;
  std::optional<Attributes> file;
  bool is_new = false;
  /// A file that has lost a name.
  std::optional<Attributes> unlinked;
  /// A file that has been cut short or has gone, and its new size.
  std::optional<std::pair<FileId, std::uint64_t>> shortened;
  /// In the order of their names.
  std::vector<std::pair<std::string, Attributes>> entries;
  bool has_more = false;
  std::optional<Lock> conflict;
  Bytes capacity;
  Bytes used;
  ByteRope data;
};

/// The way to the servers of one file system.
class Servers {
 public:
  using Answer = std::function<void(const Reply&)>;

  virtual ~Servers() = default;
  virtual std::size_t count() const = 0;
  /// `answer` is called in a later event. One server carries requests out in their order.
  virtual void send(std::size_t server, Request request, Answer answer) = 0;
  /// The client's host has crashed, and no answer will be called.
  virtual void crash() = 0;
  /// A guest has unmounted the file system.
  virtual void unmount() {}
};

}  // namespace vgrid::nfs
