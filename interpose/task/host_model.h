// What the interposer asks of a virtual host: its identity, its hardware, and how long work takes on it.
#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "core/address.h"
#include "core/event_queue.h"
#include "core/net_settings.h"
#include "core/text.h"
#include "interpose/cpu/core_shares.h"
#include "interpose/cpu/share_counter.h"
#include "interpose/storage/disks.h"
#include "interpose/task/name_source.h"

namespace vgrid {

struct DiskFacts {
  /// What `df` shows for one with no `size`.
  static constexpr Bytes kUsualSize{1ULL << 40};

  std::string mount;
  std::optional<Bytes> size;
};

/// A shared file system that a host mounts, and may serve.
struct FileSystemFacts {
  /// Its place among the experiment's.
  std::size_t number;
  std::string mount;
  std::vector<IpAddress> servers;
  std::optional<std::size_t> place_among_servers;
  /// A folder of the machine for the host's copies of the files, and for those that it serves.
  std::filesystem::path folder;
  // What it starts with: the content of a folder of the machine, and empty folders with their owners and
  // groups.
  std::optional<std::filesystem::path> source;
  std::map<std::string, std::pair<uid_t, gid_t>> homes;
};

struct HostFacts {
  bool has_storage() const { return !disks.empty() || !file_systems.empty(); }
  /// The size of its page cache. The machine's own memory would make times depend on the machine.
  Bytes cache_size() const { return memory.value_or(Bytes{16ULL << 30}); }
  /// The disk that is mounted at a path or above it.
  std::optional<std::size_t> disk_under(std::string_view path) const {
    for (std::size_t disk = disks.size(); disk-- > 0;) {
      if (is_path_within(path, disks[disk].mount) &&
          (disks[disk].mount != "/" || !is_path_within(path, "/run")))
        return disk;
    }
    return std::nullopt;
  }

  HostId id;
  Owner owner;
  std::string name;
  Ipv4 address;
  BitRate link_rate;
  NetSettings net;
  int cores;
  /// A multiple of the machine's core.
  double speed;
  std::optional<Bytes> memory;
  /// In the order of their mount points.
  std::vector<DiskFacts> disks;
  std::vector<FileSystemFacts> file_systems;
};

struct CoreUsage {
  /// Summed over the cores, other load included.
  Duration busy;
  std::array<double, 3> load_averages;
};

class HostModel : public Disks {
 public:
  /// Work in progress. Destroying it withdraws the work.
  struct Work {
    virtual ~Work() = default;
    /// The time on a core that it has had so far.
    virtual Duration done() const = 0;
    /// The rest of it goes on under another claim.
    virtual void set_claim(const CoreClaim& claim) = 0;
    /// What counts its progress under its present claim. Null once it is complete.
    virtual std::shared_ptr<const ShareCounter> counter() const = 0;
  };

  virtual const HostFacts& facts() const = 0;

  /// Calls `done` once a thread has had `time` on a core. `Duration::max()` holds a share for good.
  virtual std::unique_ptr<Work> compute(const CoreClaim& claim, Duration time,
                                        std::function<void()> done) = 0;
  /// The same for a point within a computation that is under way. It takes no share of its own.
  virtual std::unique_ptr<Work> mark(const CoreClaim& claim, Duration time, std::function<void()> done) = 0;
  /// Threads that want a core now.
  virtual int running() const = 0;
  /// The part of a core that one more thread would get, if it would not have to share one. Otherwise zero.
  virtual double rate_of_free_core(const CoreClaim& claim) const = 0;
  virtual CoreUsage usage() = 0;
  /// Since time 0. Only for a host that has a `power`.
  virtual double joules() = 0;

  virtual const NameSource& names() const = 0;
};

}  // namespace vgrid
