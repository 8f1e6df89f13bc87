// What the interposer asks of a virtual host: its identity, its hardware, and how long work takes on it.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/address.h"
#include "core/event_queue.h"
#include "core/net_settings.h"
#include "interpose/cpu/core_shares.h"
#include "interpose/cpu/share_counter.h"
#include "interpose/storage/disks.h"
#include "interpose/task/name_source.h"

namespace vgrid {

struct DiskFacts {
  std::string mount;
  std::optional<Bytes> size;
};

struct HostFacts {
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

  virtual const NameSource& names() const = 0;
};

}  // namespace vgrid
