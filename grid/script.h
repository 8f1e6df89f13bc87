// What happens to the grid during a run: its events, traces and background traffic.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/ids.h"
#include "grid/link_spec.h"
#include "grid/site_edge.h"

namespace vgrid {

struct Speed {
  /// A multiple of the machine's core, unless `flop_rate` is set.
  double factor = 1;
  std::optional<double> flop_rate;

  bool operator==(const Speed&) const = default;
  double against(std::optional<double> core_flop_rate) const {
    return flop_rate ? *flop_rate / core_flop_rate.value() : factor;
  }
};

/// Links, hosts or sites: only one of these.
struct Targets {
  std::vector<LinkId> links;
  std::vector<HostId> hosts;
  std::vector<SiteId> sites;
  /// A mount point, if the hosts' disks there are meant.
  std::string disk;
};

/// In a change to a disk.
constexpr BitRate kNoLimit{UINT64_MAX};

/// New settings. What is unset stays.
struct Change {
  std::optional<BothWays<BitRate>> bandwidth;
  std::optional<BothWays<Duration>> latency;
  std::optional<Duration> jitter;
  std::optional<BothWays<double>> loss;
  std::optional<Speed> speed;
  std::optional<double> load;
  std::optional<bool> up;
  /// A step of a host's date, and by how many parts per million its clock runs too fast.
  std::optional<Duration> clock;
  std::optional<double> drift;
  // For a disk.
  std::optional<BitRate> read;
  std::optional<BitRate> write;
  std::optional<Duration> disk_latency;
  std::optional<bool> disk_works;

  bool operator==(const Change&) const = default;
  /// `link` is the settings of one direction.
  void apply_to(LinkSpec& link, bool from_a) const {
    const std::size_t way = from_a ? 0 : 1;
    if (bandwidth) link.bandwidth = (*bandwidth)[way];
    if (latency) link.latency = (*latency)[way];
    if (loss) link.loss = (*loss)[way];
    link.jitter = jitter.value_or(link.jitter);
    link.up = up.value_or(link.up);
  }
};

/// Something that is done to the instances of a job or service.
struct TaskAction {
  enum class Kind { stop, start, restart, pause, resume, signal };
  std::string task;
  bool to_service;
  Kind kind = Kind::signal;
  int signal = 0;
  /// The signal is for the first process alone.
  bool is_for_main = false;
};

constexpr std::array<std::string_view, 5> kTaskActionNames{"stop", "start", "restart", "pause", "resume"};

/// Groups of hosts that cannot reach each other. Hosts that are in none reach all.
struct HostPartition {
  /// Each is in order, and no host is in two.
  std::vector<std::vector<HostId>> groups;
  /// There are two groups, and only what the first sends to the second is lost.
  bool is_one_way = false;
  /// The group of which just one host is drawn. Until then, its hosts may be in other groups too.
  std::optional<std::size_t> drawn_group;

  bool separates(HostId from, HostId to) const;
};

/// A change to its targets, an action on a task's instances on them, or a partition.
struct Event {
  struct Period {
    Duration length;
    /// The times between are drawn from an exponential distribution with this mean.
    bool is_mean;
  };

  /// With `after`, this and `until` count from when the last of those tasks has ended or is ready.
  Instant at{};
  std::vector<std::size_t> after;
  std::optional<Period> every;
  Instant until = kNever;
  /// It is taken back after this time.
  std::optional<Duration> lasts;
  /// Just one of the targets is drawn, each time.
  bool draws_target = false;

  Targets targets;
  Change change;
  std::optional<TaskAction> action;
  /// For sites. What is unset stays.
  SiteEdge edge;
  std::optional<HostPartition> partition;
};

struct Trace {
  struct Point {
    Duration at;
    Change change;
  };

  Targets targets;
  std::string key;
  std::filesystem::path file;
  /// In order of time; at least one.
  std::vector<Point> points;
  /// Longer than the time from the first point to the last.
  std::optional<Duration> period;
};

struct Traffic {
  NodeId from;
  NodeId to;
  BitRate rate;
  Instant at{};
  Instant until = kNever;
};

struct Script {
  std::vector<Event> events;
  std::vector<Trace> traces;
  std::vector<Traffic> traffic;
};

}  // namespace vgrid
