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
    // Under `cpu: fixed`, guests must find the same memory with and without the fast path.
    if (allows_fast_path || !measures_turns) shared_page.emplace();
    if (measures_turns) return;
    shared_page->page().is_fixed = true;
    shared_page->page().shows_writes = !allows_fast_path;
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
