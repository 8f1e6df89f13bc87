// How far one process has come on the fast path.
#pragma once

#include <map>
#include <memory>

#include "interpose/fast/vdso.h"
#include "interpose/guest/layout.h"

namespace vgrid {
class StreamSocket;
}

namespace vgrid::fast {

/// What belongs to its memory, so that fork copies it and exec clears it.
struct Standing {
  Vdso vdso;
  enum class Warmth { cold, warm, refused } warmth = Warmth::cold;
  /// Calls at the door that could have been fast.
  int chances = 0;
  /// By the address of an `rdtsc`.
  std::map<std::uint64_t, int> counter_traps;
  /// A thread has taken a signal just after an `rdtsc`, and may return there from its handler.
  bool may_resume_after_counter = false;
};

/// What belongs to its descriptors, so that closing any clears it.
struct Allowance {
  Grants grants;
  /// Those of `socket_writes`, by descriptor.
  std::map<int, std::weak_ptr<StreamSocket>> sockets;
};

}  // namespace vgrid::fast
