// What being held costs a guest thread in CPU time of its own. `cpu: measured` takes it off each turn.
#pragma once

#include <memory>
#include "core/units.h"
#include "interpose/gate/vigil.h"

namespace vgrid {

struct Overheads {
  Duration call{};
  /// The part of `call` that entering and leaving the kernel costs natively too.
  Duration native_call{};
  Duration stop{};
  /// The end of a slice: the timer's interrupt, the switch to the worker, and the stop.
  Duration slice_end{};
  /// A trapped instruction, with its stop.
  Duration fault{};
  /// A reading of the process's CPU clock, from which vgrid's vDSO works out the time.
  Duration fast_reading{};
};

/// Times a child process that is held as guests are, on the calling thread's core.
class OverheadGauge {
 public:
  /// Takes some milliseconds.
  explicit OverheadGauge(Vigil& vigil);
  OverheadGauge(const OverheadGauge&) = delete;
  ~OverheadGauge();

  /// Call between turns. A shared machine's speed drifts by tens of percent, so now and then it measures
  /// again.
  const Overheads& current();

 private:
  class Subject;

  std::unique_ptr<Subject> subject_;
  Overheads first_;
  Overheads current_;
  int turns_ = 0;
};

}  // namespace vgrid
