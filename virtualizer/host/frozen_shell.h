// A shell on a host while virtual time stands still, for `vgrid replay --until`.
//
// It is no guest. It runs in real time, inside the host's namespaces, and so finds its files and processes as
// they are at that moment. The run cannot go on afterwards.
#pragma once

#include "virtualizer/host/process_host.h"

namespace vgrid {

/// The shell has vgrid's own stdin, stdout and stderr. Returns its exit status.
int run_frozen_shell(const ProcessHost& host);

}  // namespace vgrid
