// What adjtimex(2) sets and shows: a correction of the clock's rate, a slew of 500 µs a second, and the
// phase-locked loop of RFC 1589, with Linux's constants. It makes no system calls.
#pragma once

#include <sys/timex.h>

#include "core/units.h"

namespace vgrid {

class ClockDiscipline {
 public:
  /// Takes on what the request's modes name, but for a step, and fills in the state. Throws
  /// CallError{EINVAL}, and changes nothing, if a value is out of range. `uptime` is that of the host.
  void adjust(timex& request, Duration uptime);
  /// Call each second while `is_slewing`, to move a share of the offsets into `correction`.
  void begin_second();
  bool is_slewing() const { return slew_ != 0s || loop_offset_ != 0s || slewed_this_second_ != 0s; }
  /// After a step, what was to be slewed no longer holds.
  void clear_offsets() { slew_ = loop_offset_ = slewed_this_second_ = {}; }

  /// By what part of its rate the clock is sped up.
  double correction() const;
  Duration tai_offset() const { return tai_ * 1s; }
  /// What the call returns.
  int state() const { return status_ & STA_UNSYNC ? TIME_ERROR : TIME_OK; }

 private:
  void take_modes(const timex& request, Duration uptime);
  void feed_loop(Duration offset, Duration uptime);
  Duration unit() const { return status_ & STA_NANO ? 1ns : 1us; }

  int status_ = 0;
  /// In parts per million.
  double frequency_ = 0;
  /// The microseconds that each of 100 ticks a second adds.
  long tick_ = 10'000;
  long constant_ = 2;
  long most_error_ = 0;
  long likely_error_ = 0;
  int tai_ = 0;
  Duration slew_{};
  Duration loop_offset_{};
  Duration loop_fed_at_{};
  Duration slewed_this_second_{};
};

}  // namespace vgrid
