// How much of a core each runnable thread gets, as Linux gives it out over many scheduling periods.
//
// Real-time threads are served first, by priority. Normal threads share the rest in weighted max-min
// fairness: no thread's rate over its weight can rise unless a lower one falls. A thread gets at most one
// core, and only of those in its affinity. Threads move between cores at no cost.
#pragma once

#include <span>
#include <vector>

#include "interpose/cpu/priority.h"

namespace vgrid {

/// The numbers of some of a host's cores, in rising order. Empty stands for all of them.
using CoreSet = std::vector<int>;

bool overlap(const CoreSet& first, const CoreSet& second);

/// All that decides a thread's share. Threads with equal claims run at the same rate.
struct CoreClaim {
  /// Behind all SCHED_FIFO threads of the same priority.
  static constexpr std::int64_t kLastInLine = INT64_MAX;

  /// `place` orders the SCHED_FIFO threads of one priority, the lowest first.
  static CoreClaim of(const Priority& priority, const CoreSet& affinity, std::int64_t place);

  /// Zero for a normal thread.
  int real_time = 0;
  std::int64_t place = 0;
  int weight = 1024;
  CoreSet cores;

  bool operator==(const CoreClaim&) const = default;
};

class CoreShares {
 public:
  /// Threads with equal claims.
  struct Group {
    const CoreClaim* claim;
    int threads;
    /// The part of one core that each of them gets.
    double rate = 0;
  };

  explicit CoreShares(int cores) : cores_(cores) {}

  int cores() const { return cores_; }
  int count(const CoreSet& set) const { return set.empty() ? cores_ : static_cast<int>(set.size()); }
  /// Sets the rates. Each group must have a thread. The cost does not depend on how many it has.
  void divide(std::span<Group> groups) const;

 private:
  int cores_;
};

}  // namespace vgrid
