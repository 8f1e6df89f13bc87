// Tells a service that has ended because of a signal from one that has failed after it.
#pragma once

#include <sys/wait.h>

#include <csignal>

#include "core/subprocess.h"
#include "core/units.h"

namespace vgrid {

/// `since` is the time from the signal to the exit.
inline bool is_ended_by(int signal, Duration since, int wait_status, Duration stop_timeout) {
  constexpr Duration kAtOnce = 1s;
  // A shell, and runtimes such as Java's, pass a fatal signal on as an exit status.
  const int status = shell_status(wait_status);
  if (status >= 128 && status <= 128 + SIGRTMAX) return status == 128 + signal;
  const bool asks_to_stop = signal == SIGTERM || signal == SIGINT || signal == SIGQUIT;
  if (since <= kAtOnce) return asks_to_stop || status == 0;
  return asks_to_stop && status == 0 && since <= stop_timeout;
}

}  // namespace vgrid
