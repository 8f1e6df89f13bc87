// The guest's side of the SocketRing.
#pragma once

#include "interpose/vdso/socket_ring.h"

namespace vgrid::fast {

/// For a ring that lists sockets. Returns the call's result, or `kMustBeIntercepted`.
long try_socket_call(const RawCall& call);

}  // namespace vgrid::fast
