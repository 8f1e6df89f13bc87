// What all workers must know between two windows. They get it by a reduction, so `merge` gives the same
// result in any order, and also if one worker's part is merged twice.
#pragma once

#include <map>
#include <span>

#include "coordinator/jobs/dependency_tracker.h"
#include "grid/partition.h"
#include "interpose/task/job_tracker.h"

namespace vgrid {

/// What decides whether a run goes on.
struct NextEventReport {
  Instant next = kNever;
  /// The last turn, or the last new step of the script.
  Instant last_activity{};
  /// Whether only repeating things are still to come.
  bool is_quiet = true;
  /// When a guest last ran, or a job last changed. A deadlock is dated to it.
  Instant last_progress{};
  /// Timeouts that have led only to the next do not count against `is_quiet`.
  bool has_repeated_timeouts = false;
  bool has_spinning_thread = false;
  /// The time that the furthest worker has reached.
  Instant now{};
};

struct WindowSummary {
  /// What one worker has for others.
  struct News {
    std::vector<JobEvent> job_events;
    /// When the others should try their file locks again.
    std::optional<Instant> retry_locks_at;
    std::vector<JobConnection> connections;
    /// The workers to which it has sent remote events, in order.
    std::vector<std::size_t> receivers;
  };

  void merge(WindowSummary other);
  /// The earliest time at which this worker can hear from any other, or from what it has sent itself.
  Instant next_beside(std::size_t worker) const;
  /// Until when this worker may go on, if it sends nothing.
  /// `lookaheads` are those to it, and `least` is the least of the whole grid.
  Instant window_end(std::size_t worker, std::span<const Duration> lookaheads, Duration least) const;

  NextEventReport report;
  /// The next event of each worker that has one.
  std::map<std::size_t, Instant> next_by_worker;
  /// The earliest effect of anything that was sent.
  Instant earliest_sent = kNever;
  /// By worker, for those that have any.
  std::map<std::size_t, News> news;
};

}  // namespace vgrid
