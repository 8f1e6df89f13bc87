// Keeps one virtual time over several workers.
//
// A real process cannot be rolled back, so no worker may pass a time before it has heard all that the others
// can make happen by then. In each round all workers trade their parcels and notices, and tell when their
// next event is. Then all go on to one lookahead past the earliest. A worker that is alone in having work
// goes on until another has some, or until something that it has sent arrives.
#pragma once

#include "coordinator/agenda.h"
#include "coordinator/shared_folder.h"

namespace vgrid {

/// What decides whether a run goes on.
struct Outlook {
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

class Rounds {
 public:
  Rounds(const Experiment& experiment, const RunOptions& options, Hosts& hosts, Agenda& agenda);
  Rounds(const Rounds&) = delete;
  ~Rounds();

  /// Returns the outlook of the whole grid, which is the same on every worker.
  Outlook meet(const Outlook& own);
  /// What is due before this may run now.
  Instant horizon() const;
  /// Call at the end of the run, for what a guest still holds open.
  void check_shared_folder() { shared_.check_use(); }

 private:
  Instant earliest_sent() const { return std::min(border_.earliest(), earliest_news_); }

  Peers& peers_;
  Hosts& hosts_;
  Agenda& agenda_;
  Border& border_;
  SharedFolder shared_;
  std::vector<Notice> notices_;
  /// When the others should try their file locks again.
  std::optional<Instant> retry_locks_at_;
  /// When the first of these two has its effect.
  Instant earliest_news_ = kNever;
  Instant common_horizon_{};
  Instant others_next_{};
};

}  // namespace vgrid
