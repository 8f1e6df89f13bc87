// How far one process has come on the fast path.
#pragma once

#include "interpose/fast/vdso.h"
#include "interpose/guest/layout.h"

namespace vgrid::fast {

/// What belongs to its memory, so that fork copies it and exec clears it.
struct Standing {
  Vdso vdso;
  enum class Warmth { cold, warm, refused } warmth = Warmth::cold;
  /// Calls at the door that could have been fast.
  int chances = 0;
};

}  // namespace vgrid::fast
