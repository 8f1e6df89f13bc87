#include "interpose/process.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include "core/errors.h"
#include "core/text.h"

namespace vgrid {
namespace {

// Opening a pidfd costs more than using it, but one for each process would use up a large grid's descriptors.
struct KeptPidfd {
  const Process* process = nullptr;
  Fd pidfd;
};

KeptPidfd& place_of(pid_t pid) {
  static std::array<KeptPidfd, 127> places;
  return places[pid % places.size()];
}

}  // namespace

Process::~Process() {
  if (place_of(pid).process == this) place_of(pid) = {};
}

Fd Process::borrow(int number) const {
  KeptPidfd& kept = place_of(pid);
  if (kept.process != this) kept = {this, open_pidfd(pid)};
  return borrow_fd(kept.pidfd.get(), number);
}

std::string Process::program() const {
  return std::string(trimmed(read_file("/proc/" + std::to_string(pid) + "/comm").value_or("?")));
}

std::vector<bool> Thread::allowed_cores(int cores) const {
  std::vector<bool> allowed(cores, affinity.empty());
  for (const int core : affinity) allowed[core] = true;
  return allowed;
}

int Thread::shown_core(int cores) const {
  return affinity.empty() ? guest_tid % cores : affinity[guest_tid % affinity.size()];
}

Fd Thread::borrow(int number) const {
  if (process->threads.front()->state != State::gone) return process->borrow(number);
  // A process's pidfd reaches the descriptors through its leader, and this one has exited.
  constexpr unsigned kPidfdThread = O_EXCL;
  const Fd own(checked(syscall(SYS_pidfd_open, tracee.tid(), kPidfdThread),
                       "follow a process whose main thread has exited (this needs Linux 6.9)"));
  return borrow_fd(own.get(), number);
}

}  // namespace vgrid
