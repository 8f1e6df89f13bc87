// Makes the experiment's events, traces and traffic happen. Each comes before all else that is due at its
// time.
#pragma once

#include "coordinator/jobs/job_runner.h"
#include "coordinator/run/hosts.h"

namespace vgrid {

class ScriptPlayer {
 public:
  ScriptPlayer(const Experiment& experiment, Hosts& hosts, JobRunner& runner)
      : timeline_(experiment.script), hosts_(hosts), runner_(runner) {}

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
};

}  // namespace vgrid
