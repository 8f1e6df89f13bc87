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

class RingSocket;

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

struct ListedSocket {
  int descriptor;
  /// A stand-in that gets a new pair leaves this descriptor behind.
  ino_t inode;
  std::weak_ptr<StandIn> stand_in;
  /// The same object.
  RingSocket* socket;
};

/// The part that belongs to its descriptors, so that closing any clears it.
struct DescriptorGrants {
  Grants grants;
  /// Those for the SocketRing, with the one whose call was intercepted last at the back.
  std::vector<ListedSocket> sockets;
};

}  // namespace vgrid::fast
