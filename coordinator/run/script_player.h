// Makes the experiment's events, traces and traffic happen, and the events of guests. Each comes before all
// else that is due at its time.
#pragma once

#include "coordinator/jobs/job_runner.h"
#include "coordinator/run/guest_events.h"

namespace vgrid {

class ScriptPlayer {
 public:
  /// What has happened goes into `report`.
  ScriptPlayer(const Experiment& experiment, Hosts& hosts, JobRunner& runner, RunReport& report);
  ScriptPlayer(const ScriptPlayer&) = delete;

  Instant next_time() const { return timeline_.next_time(); }
  /// Whether it has nothing left that has not happened before.
  bool only_repeats() const { return timeline_.only_repeats(); }
  /// Call when the clock shows `next_time()`.
  void play_next();

 private:
  void check_jitter(LinkId link);

  Timeline timeline_;
  Hosts& hosts_;
  JobRunner& runner_;
  RunReport& report_;
  GuestEvents guest_events_;
};

}  // namespace vgrid
