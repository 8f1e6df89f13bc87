// Lets a thread read the clock in the vDSO under `cpu: fixed`, with the very same result as if each reading
// had been intercepted.
//
// An intercepted reading is a turn of its own, whose cost depends only on the seed and on how many turns the
// host has had. So the vDSO can work out the times itself, for as long as nothing else would happen on the
// worker between them. Afterwards the worker's clock is moved up to the last reading.
#pragma once

#include "interpose/task/host_context.h"
#include "interpose/vdso/layout.h"

namespace vgrid::fast {

class FixedClock {
 public:
  FixedClock(HostContext& host, Page& page) : host_(host), page_(page) {}

  /// Whether virtual time would pass exactly as the thread's CPU time does.
  static bool keeps_pace(const HostContext& host, const Thread& thread);
  /// For a turn that begins with the answer to a reading. Returns false if it may make none by itself.
  bool open(const Thread& thread, Instant deadline);
  /// Makes the readings count as the turns that they stand for.
  void close(Thread& thread);

 private:
  HostContext& host_;
  Page& page_;
};

}  // namespace vgrid::fast
