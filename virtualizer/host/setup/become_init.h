// Turns a child of the spawner, already in its new namespaces, into a host's init.
#pragma once

#include "core/fd.h"
#include "interpose/trace/seccomp_listener.h"
#include "virtualizer/host/setup/file_view.h"

namespace vgrid::setup {

/// The descriptor under which the worker finds the seccomp listener, when init first stops.
constexpr int kListener = 5;

/// Sends "ready" and a socket of the host's namespace over `control`, or else what went wrong. Then it waits
/// to be told that it is traced.
[[noreturn]] void become_init(const Experiment& experiment, HostId host, const FileView& view,
                              const Filter& filter, int program, int control);

/// The init program, in a file in memory.
Fd init_program();

}  // namespace vgrid::setup
