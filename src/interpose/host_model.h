// What the interposer asks of a virtual host: its identity, its hardware, and how long work takes on it.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/address.h"
#include "core/event_queue.h"
#include "core/tcp_settings.h"
#include "interpose/name_source.h"

namespace vgrid {

struct HostFacts {
  HostId id;
  Owner owner;
  std::string name;
  Ipv4 address;
  BitRate link_rate;
  TcpSettings tcp;
  int cores;
  /// A multiple of the machine's core.
  double speed;
  std::optional<Bytes> memory;
  bool has_disk;
};

struct CoreUsage {
  /// Summed over the cores, other load included.
  Duration busy;
  std::array<double, 3> load_averages;
};

class HostModel {
 public:
  /// Work in progress. Destroying it withdraws the work.
  struct Work {
    virtual ~Work() = default;
  };
  enum class DiskAccess { read, write };

  virtual ~HostModel() = default;
  virtual const HostFacts& facts() const = 0;

  /// Calls `done` once a thread has had `time` on a core. `Duration::max()` holds a share for good.
  virtual std::unique_ptr<Work> compute(Duration time, std::function<void()> done) = 0;
  /// The same for a point within a computation that is under way. It takes no share of its own.
  virtual std::unique_ptr<Work> mark(Duration time, std::function<void()> done) = 0;
  virtual std::unique_ptr<Work> access_disk(DiskAccess access, Bytes size, std::function<void()> done) = 0;
  /// The time on a core that each running thread has had since the run began.
  virtual Duration share_so_far() const = 0;
  /// Threads that want a core now.
  virtual int running() const = 0;
  /// The part of a core that one more thread would get, if one is free. Otherwise zero.
  virtual double rate_of_free_core() const = 0;
  virtual CoreUsage usage() = 0;

  virtual const NameSource& names() const = 0;
};

}  // namespace vgrid
