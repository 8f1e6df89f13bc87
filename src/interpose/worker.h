// What the hosts of one worker share.
#pragma once

#include <map>
#include <set>

#include "core/call_costs.h"
#include "core/cpu_mode.h"
#include "core/event_queue.h"
#include "core/recorder.h"
#include "interpose/cpu/measured_accounting.h"
#include "interpose/fast/fast_path.h"
#include "interpose/files/fifos.h"
#include "interpose/files/inodes.h"
#include "interpose/files/lock_waits.h"
#include "interpose/files/programs.h"
#include "interpose/gate/machine_noise.h"
#include "interpose/gate/overheads.h"
#include "interpose/gate/watcher.h"
#include "interpose/job_tracker.h"
#include "interpose/stand_in.h"

namespace vgrid {

struct Worker {
  struct Settings {
    CpuMode cpu;
    std::uint64_t seed;
    Date start;
    /// In an ordinary user's run the kernel knows one user id, and vgrid keeps the guests'.
    bool keeps_ids;
    bool has_peers;
    /// Of this machine's core, against the one that `speed` refers to.
    double machine_speed;
    /// The most spans of a series. With none, nothing is measured.
    std::size_t detail;
    bool allows_fast_path;
    /// Whether the rounds of a waiting loop that makes calls may be skipped.
    bool skips_loops;
    /// On this machine's core.
    CallCosts call_costs;
    Instant limit;
  };

  /// Call on the core that the guests will use.
  Worker(EventQueue& queue, Recorder& sink, const Settings& chosen)
      : events(queue), recorder(sink), settings(chosen) {
    if (settings.cpu != CpuMode::measured) return;
    gauge.emplace(vigil);
    if (settings.allows_fast_path) fast_path.emplace();
  }

  /// Runs the next event, and wakes the guests for which it made something ready.
  void step() {
    ++steps;
    events.run_next();
    watcher.dispatch_if_touched();
  }

  void retry_locks() {
    for (const auto& [number, wake] : std::exchange(lock_waiters, {})) wake();
  }

  EventQueue& events;
  Recorder& recorder;
  Settings settings;
  Vigil vigil;
  Watcher watcher;
  /// Only under `cpu: measured`.
  std::optional<OverheadGauge> gauge;
  std::optional<fast::FastPath> fast_path;
  Overheads overheads;
  MachineNoise noise;
  MeasuredAccounting measured_accounting{settings.call_costs};
  StandIns stand_ins;
  Inodes inodes;
  Fifos fifos;
  Programs programs{recorder};
  JobTracker jobs;
  /// The texts of warnings, with their programs.
  std::set<std::pair<std::string, std::string>> warned;
  LockWaits lock_waits;
  /// The run has ended and its services are being stopped, which the records leave out.
  bool is_stopping = false;
  /// Threads that wait for a file lock, by arrival. Hosts can share locks through /grid/shared.
  std::map<std::uint64_t, std::function<void()>> lock_waiters;
  /// Called when a lock may have become free.
  std::function<void()> on_unlock;
  std::uint64_t waits_begun = 0;
  Instant last_turn{};
  /// The threads that are parked, and the timers of threads whose last timeout led only to the next.
  int threads_spinning = 0;
  std::size_t repeated_timeouts = 0;

  /// Counts the turns that have taken virtual time, and the processes that have started.
  std::uint64_t progress = 0;
  /// What was last asked of a handler.
  struct {
    HostId host;
    pid_t thread;
    int number = -1;
  } last_call{};
  // What the run has cost.
  std::uint64_t steps = 0;
  std::uint64_t turns = 0;
  Duration guests_cpu_time{};
};

}  // namespace vgrid
