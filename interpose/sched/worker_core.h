// The physical core on which a worker and all its guests take turns, and what holding a thread costs there.
#pragma once

#include "interpose/sched/machine_noise.h"
#include "interpose/trace/overheads.h"
#include "interpose/vdso/shared_page.h"

namespace vgrid {

struct WorkerCore {
  /// Call on the core that the guests will use.
  WorkerCore(TraceeWaiter& waiter, bool measures_turns, bool allows_fast_path) : tracee_waiter(waiter) {
    if (measures_turns) overhead_meter.emplace(tracee_waiter);
    // Under `cpu: fixed`, calls through the socket ring decide the order of events, so every run has it.
    if (allows_fast_path || !measures_turns) shared_page.emplace().page().is_fixed = !measures_turns;
  }

  TraceeWaiter& tracee_waiter;
  /// Only under `cpu: measured`.
  std::optional<OverheadMeter> overhead_meter;
  std::optional<fast::SharedPage> shared_page;
  Overheads overheads;
  MachineNoise noise;
  // What the run has cost.
  std::uint64_t turns = 0;
  Duration guests_cpu_time{};
};

}  // namespace vgrid
