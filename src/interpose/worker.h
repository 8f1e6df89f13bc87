// What the hosts of one worker share.
#pragma once

#include <map>

#include "core/cpu_mode.h"
#include "core/event_queue.h"
#include "core/recorder.h"
#include "interpose/files/fifos.h"
#include "interpose/files/inodes.h"
#include "interpose/gate/overheads.h"
#include "interpose/gate/watcher.h"
#include "interpose/stand_in.h"

namespace vgrid {

struct Worker {
  struct Settings {
    CpuMode cpu;
    std::uint64_t seed;
    Date start;
    /// In an ordinary user's run the kernel knows one user id, and vgrid keeps the guests'.
    bool keeps_ids;
  };

  /// Call on the core that the guests will use.
  Worker(EventQueue& queue, Recorder& sink, const Settings& chosen)
      : events(queue), recorder(sink), settings(chosen) {
    if (settings.cpu == CpuMode::measured) gauge.emplace(vigil);
  }

  /// Runs the next event, and wakes the guests for which it made something ready.
  void step() {
    events.run_next();
    watcher.dispatch_if_touched();
  }

  EventQueue& events;
  Recorder& recorder;
  Settings settings;
  Vigil vigil;
  Watcher watcher;
  /// Only under `cpu: measured`.
  std::optional<OverheadGauge> gauge;
  Overheads overheads;
  StandIns stand_ins;
  Inodes inodes;
  Fifos fifos;
  /// Threads that wait for a file lock, by arrival. Hosts can share locks through /grid/shared.
  std::map<std::uint64_t, std::function<void()>> lock_waiters;
  std::uint64_t waits_begun = 0;
  Instant last_turn{};
};

}  // namespace vgrid
