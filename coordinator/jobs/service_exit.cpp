#include "coordinator/jobs/service_exit.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "core/subprocess.h"

namespace vgrid {

std::string describe_exit(int wait_status) {
  if (WIFEXITED(wait_status)) return fmt::format("exited with status {}", WEXITSTATUS(wait_status));
  const char* name = sigabbrev_np(WTERMSIG(wait_status));
  return name ? fmt::format("was killed by SIG{}", name)
              : fmt::format("was killed by signal {}", WTERMSIG(wait_status));
}

bool is_ended_by(int signal, Duration since, int wait_status, Duration stop_timeout) {
  constexpr Duration kAtOnce = 1s;
  // A shell, and runtimes such as Java's, pass a fatal signal on as an exit status.
  const int status = shell_status(wait_status);
  if (status >= 128 && status <= 128 + SIGRTMAX) return status == 128 + signal;
  const bool asks_to_stop = signal == SIGTERM || signal == SIGINT || signal == SIGQUIT;
  if (since <= kAtOnce) return asks_to_stop || status == 0;
  return asks_to_stop && status == 0 && since <= stop_timeout;
}

bool is_clean_exit(int wait_status) {
  const int signal = shell_status(wait_status) - 128;
  return wait_status == 0 || signal == SIGHUP || signal == SIGINT || signal == SIGTERM || signal == SIGPIPE;
}

}  // namespace vgrid
