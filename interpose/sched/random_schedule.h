// Under `schedule: random`, holds a thread back while one of higher priority can run. RandomPriorities
// chooses.
#pragma once

#include <map>

#include "interpose/cpu/random_priorities.h"
#include "interpose/task/host_context.h"
#include "interpose/task/thread.h"

namespace vgrid {

class RandomSchedule {
 public:
  explicit RandomSchedule(HostContext& host)
      : host_(host),
        priorities_(RandomStream(host.worker.settings.seed, "schedule of " + host.facts().name)) {}

  /// The thread has been woken or made.
  void note_runnable(Thread& thread);
  /// For a thread whose next step is due: until when it must wait, if it must.
  std::optional<Instant> hold(Thread& thread);
  /// The thread that is held back and need no longer be, if any.
  Thread* to_release();

 private:
  Thread* highest();

  HostContext& host_;
  RandomPriorities priorities_;
  /// By priority. Those that have stopped being runnable are dropped when they are met.
  std::map<std::int64_t, std::weak_ptr<Thread>, std::greater<>> runnable_;
};

}  // namespace vgrid
