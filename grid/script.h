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
};

/// New settings. What is unset stays.
struct Change {
  std::optional<BothWays<BitRate>> bandwidth;
  std::optional<BothWays<Duration>> latency;
  std::optional<Duration> jitter;
  std::optional<BothWays<double>> loss;
  std::optional<Speed> speed;
  std::optional<double> load;
  std::optional<bool> up;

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

struct TaskSignal {
  std::string task;
  bool to_service;
  int number;
};

/// A change to its targets, or a signal to a task's instances on them.
struct Event {
  Instant at;
  Targets targets;
  Change change;
  std::optional<TaskSignal> signal;
  /// For sites. What is unset stays.
  SiteEdge edge;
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
