// Mounting and unmounting FUSE file systems. What a guest really mounts is the client's copy of one.
#pragma once

#include "interpose/nfs/mounts.h"
#include "interpose/task/call.h"
#include "interpose/trace/tracee_waiter.h"

namespace vgrid::nfs {

Outcome mount(Call& call, Mounts& mounts, SeccompListener& listener, TraceeWaiter& waiter);
Outcome unmount(Call& call, Mounts& mounts);

}  // namespace vgrid::nfs
