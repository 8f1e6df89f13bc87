#include "interpose/process.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/errors.h"
#include "core/text.h"

namespace vgrid {

std::string Process::program() const {
  return std::string(trimmed(read_file("/proc/" + std::to_string(pid) + "/comm").value_or("?")));
}

Fd Thread::borrow(int number) const {
  if (process->threads.front()->state != State::gone) return borrow_fd(process->pidfd.get(), number);
  // A process's pidfd reaches the descriptors through its leader, and this one has exited.
  constexpr unsigned kPidfdThread = O_EXCL;
  const Fd own(checked(syscall(SYS_pidfd_open, tracee.tid(), kPidfdThread),
                       "follow a process whose main thread has exited (this needs Linux 6.9)"));
  return borrow_fd(own.get(), number);
}

}  // namespace vgrid
