// A FakeHost with the real parts that the Scheduler and a Turn work with.
#pragma once

#include "fakes.h"
#include "interpose/sched/scheduler.h"

namespace vgrid {

struct ScheduledHost : FakeHost {
  using FakeHost::FakeHost;

  ProcessAccounting process_accounting{context, processes};
  CpuUsage cpu_usage{context, processes};
  MemoryLimit memory{context, processes, signals};
  Futexes futexes{context};
  ProcessLifecycle lifecycle{context, {processes, signals, futexes, cpu_usage, process_accounting}};
  busywait::BusyWaits busy_waits{context, signals};
  Slices slices{context, processes, busy_waits.parked};
};

}  // namespace vgrid
