#include "interpose/sched/fixed_clock.h"

#include "interpose/task/thread.h"

namespace vgrid::fast {

// At another speed, each turn's time would be rounded. A memory limit is enforced between turns.
bool FixedClock::keeps_pace(const HostContext& host, const Thread& thread) {
  return host.clocks.is_steady() && host.facts().speed == 1 && !host.facts().memory &&
         host.model.rate_of_free_core(thread.claim()) == 1;
}

bool FixedClock::open(const Thread& thread, Instant deadline) {
  const Worker& worker = host_.worker;
  deadline = std::min({deadline, worker.events.next_time(), worker.horizon});
  if (deadline <= host_.now() + FixedAccounting::kMeanCost || !keeps_pace(host_, thread) ||
      thread.maybe_signalled)
    return false;
  page_.deadline = deadline.time_since_epoch().count();
  page_.most_readings = worker.settings.skips_loops ? thread.busy_wait.polls.calls_until_search() : INT32_MAX;
  page_.fixed_key = host_.fixed_accounting().next_key();
  page_.readings = page_.system_time = 0;
  return true;
}

void FixedClock::close(Thread& thread) {
  if (std::exchange(page_.deadline, 0) == 0 || page_.readings == 0) return;
  host_.fixed_accounting().skip(page_.readings);
  if (host_.worker.settings.skips_loops)
    thread.busy_wait.polls.note_unseen_calls(static_cast<int>(page_.readings));
  host_.scheduler().compute_until(thread, Instant(Duration(page_.latest)), Duration(page_.system_time));
}

}  // namespace vgrid::fast
