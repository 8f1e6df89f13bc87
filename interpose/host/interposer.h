// All that the interposer keeps once for a worker. Each GuestHost has a part in it.
#pragma once

#include "interpose/fs/host_files.h"
#include "interpose/sched/worker_core.h"
#include "interpose/task/worker.h"

namespace vgrid {

struct Interposer {
  /// Call on the core that the guests will use.
  Interposer(EventQueue& events, Recorder& recorder, const Worker::Settings& settings)
      : worker(events, recorder, settings),
        core(tracee_waiter, settings.cpu == CpuMode::measured, settings.allows_fast_path) {}

  Worker worker;
  TraceeWaiter tracee_waiter;
  WorkerCore core;
  SharedFiles files;
};

}  // namespace vgrid
