// What being held costs a guest thread in CPU time of its own. `cpu: measured` takes it off each turn.
#pragma once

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
};

/// Times a child process on the calling thread's core. Takes a few milliseconds.
Overheads measure_overheads(Vigil& vigil);

}  // namespace vgrid
