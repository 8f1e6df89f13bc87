// The periodic timer interrupts of the machine, and of its hypervisor. Each adds up to some tens of
// microseconds to the CPU time of whichever thread it falls on.
//
// On a real host they come to all cores at once. Here the threads run one after another, so among many
// threads one would always be hit, and would hold up the rest at their next barrier. So a tick is taken off
// the turn that it fell in, and all turns pay their even share.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/units.h"

namespace vgrid {

/// Times are readings of the machine's monotonic clock.
class TimerTicks {
 public:
  /// A stretch in which a thread that kept reading the clock did not run.
  struct Gap {
    Duration start;
    Duration length;
  };
  /// A stretch in which to look for one timer's next tick, as its clock drifts against the machine's.
  struct Check {
    std::size_t timer;
    Duration until;
  };

  TimerTicks() = default;
  /// From all the gaps that were seen in `span`.
  TimerTicks(std::vector<Gap> gaps, Duration span);

  /// What the ticks that begin in this stretch take.
  Duration cost_between(Duration from, Duration to) const;
  /// Whether the timers have been checked lately enough to predict their ticks to some microseconds.
  bool is_current(Duration now) const;
  /// What the ticks take for each unit of other work.
  double even_share() const;

  /// The check that should begin now, if any. It is mostly due only where the tick is near.
  std::optional<Check> due_check(Duration now) const;
  void note(const Check& check, std::span<const Gap> gaps);

 private:
  struct Timer {
    Duration period;
    /// The start of the last tick that was seen.
    Duration last;
    /// The latest lengths, and the one that is taken off.
    std::vector<Duration> lengths;
    Duration cost{};
    Duration checked = last;
    int misses = 0;

    void add(const Gap& gap);
    /// How far the phase may have drifted by then.
    Duration slack(Duration now) const;
    Duration distance(Duration time) const;
    bool is_lost() const { return misses > 4; }
  };

  std::vector<Timer> timers_;
};

}  // namespace vgrid
