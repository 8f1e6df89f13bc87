#include "interpose/task/thread.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/errors.h"

namespace vgrid {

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
