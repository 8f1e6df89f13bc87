// For calls that act on a thread by its id: which one is meant, and whose it is.
#pragma once

#include "interpose/task/process_table.h"

namespace vgrid {

/// The thread that the caller knows by `id`, or the caller itself for 0. Throws CallError{ESRCH}.
Thread& thread_named(const Call& call, ProcessTable& processes, pid_t id);

/// The threads of the process group that the caller knows by `id`, or of its own for 0.
std::vector<Thread*> threads_of_group(const Call& call, ProcessTable& processes, pid_t id);

/// A thread's ids and capabilities, whether vgrid or the kernel keeps them.
struct Identity {
  static Identity of(const Call& call, const Thread& thread);

  bool can(int capability) const { return capabilities >> capability & 1; }
  /// Linux's test for changing another thread's scheduling.
  bool owns(const Identity& other) const {
    return user.effective == other.user.real || user.effective == other.user.effective;
  }

  Ids user;
  Ids group;
  std::uint64_t capabilities = 0;
};

}  // namespace vgrid
