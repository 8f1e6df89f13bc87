// Process 1 of every host: starts the programs that the worker asks for, and lets orphans be reaped.
// It is a small static program of its own, so that a host costs little and forks quickly.
#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <set>
#include <sstream>

#include "core/errors.h"
#include "core/fd.h"
#include "virtualizer/host/init/launch_request.h"
#include "virtualizer/host/init/program.h"
#include "virtualizer/host/init/runtime_entries.h"

namespace vgrid {
namespace {

void clear_memory(const Fd& runtime_entries) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  for (const char* folder : {"/tmp", "/run", "/dev/shm", "/dev/mqueue"}) {
    if (fs::is_symlink(folder, ignored)) continue;
    for (const fs::path& entry : std::set<fs::path>(fs::directory_iterator(folder, ignored), {}))
      fs::remove_all(entry, ignored);
  }
  mkdir("/run/lock", 0);
  chmod("/run/lock", 01777);
  std::istringstream entries(read_all(runtime_entries.get()).value_or(""));
  for (launch::RuntimeEntry entry; entries >> entry;) entry.make("/", true);
  // System V's objects go with their namespace.
  checked(unshare(CLONE_NEWIPC), "renew a host's IPC namespace");
}

[[noreturn]] void become_guest(const std::vector<Fd>& fds) {
  close(launch::kSocket);
  for (int number = 0; number < 3; ++number) dup2(fds.at(number + 1).get(), number);
  launch::become_program(read_all(fds[0].get()).value_or(""), launch::Clock::trapped);
}

}  // namespace
}  // namespace vgrid

int main() {
  prctl(PR_SET_NAME, "init");
  std::signal(SIGCHLD, SIG_IGN);
  fcntl(vgrid::launch::kWorkersEnd, F_SETFD, FD_CLOEXEC);
  try {
    while (const auto message = vgrid::receive_message(vgrid::launch::kSocket)) {
      if (message->text == vgrid::launch::kReboot) {
        vgrid::clear_memory(message->fds.at(0));
        continue;
      }
      if (vgrid::checked(fork(), "start a process") == 0) vgrid::become_guest(message->fds);
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "vgrid: %s\n", error.what());
  }
  return vgrid::launch::kCannotRun;
}
