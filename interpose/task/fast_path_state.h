// What the fast path keeps about one process.
#pragma once

#include <map>
#include <memory>

#include "interpose/vdso/layout.h"
#include "interpose/vdso/vdso.h"

namespace vgrid {
class StandIn;
}

namespace vgrid::fast {

/// The part of its fast-path state that belongs to its memory, so that fork copies it and exec clears it.
struct ProcessState {
  Vdso vdso;
  enum class Pages { unmapped, mapped, refused } pages = Pages::unmapped;
  /// Intercepted calls that could have been fast.
  int chances = 0;
  /// How often each `rdtsc` has trapped, by its address.
  std::map<std::uint64_t, int> counter_traps;
  /// A thread has taken a signal just after an `rdtsc`, and may return there from its handler.
  bool may_resume_after_counter = false;
};

/// The part that belongs to its descriptors, so that closing any clears it.
struct DescriptorGrants {
  Grants grants;
  /// The sockets that `grants.socket_writes` names, by descriptor.
  std::map<int, std::weak_ptr<StandIn>> sockets;
};

}  // namespace vgrid::fast
