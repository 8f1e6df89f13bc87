// Ties virtual time to real time where it must be: by `time.pace`, and for input from outside the run.
#pragma once

#include "coordinator/jobs/console.h"
#include "core/cycle_counter.h"

namespace vgrid {

class Pacer {
 public:
  Pacer(Worker& worker, const Experiment& experiment, Console* console);

  bool expects_input() const { return console_ && console_->is_open(); }
  bool follows_real_time() const { return pace_ || expects_input() || has_outside_; }

  /// Waits a little for virtual time to be allowed to reach `time`, and returns whether it is. Input that
  /// comes meanwhile is passed on at the virtual time that fits.
  bool await(Instant time);

 private:
  /// Virtual seconds per real second, as of now.
  std::optional<double> rate_until(Instant time) const;
  bool input_came(Duration within) const;

  Worker& worker_;
  std::optional<double> pace_;
  Console* console_;
  /// Real machines take part, whose clocks do not wait.
  bool has_outside_;
  /// A real and a virtual time that belong together.
  std::optional<std::pair<RealClock::time_point, Instant>> anchor_;
  RealClock::time_point next_look_{};
};

}  // namespace vgrid
